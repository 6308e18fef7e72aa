"""A stage's device, precision and threads. Importing this does not load ONNX Runtime."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from .bundle import ModelError

Device = Literal["cpu", "cuda"]
Precision = Literal["float32", "int8", "float16"]


class RuntimeOptions(BaseModel):
    """How the stages run. Raises `ModelError` for a precision that does not suit the device."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    device: Device = "cpu"
    precision: Precision = "float32"
    threads: Annotated[int, Field(ge=1, le=256)] | None = None
    """The most threads to use. A stage takes fewer if it is small or is granted fewer CPUs."""

    @model_validator(mode="after")
    def _precision_suits_device(self) -> Self:
        if (self.device, self.precision) == ("cpu", "float16"):
            raise ModelError("float16 is for the device cuda. On a CPU, choose float32 or int8.")
        if (self.device, self.precision) == ("cuda", "int8"):
            raise ModelError("int8 is for the device cpu. On CUDA, choose float32 or float16.")
        return self
