"""The service's one configuration: from flags, a YAML file, the environment or Serve's `args`."""

import difflib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    IPvAnyNetwork,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from ..core import CACHE_VARIABLE, InputError, describe_validation_error
from ..core.folders import DATA_VARIABLE
from ..inference import STAGES, Device, Precision, RuntimeOptions, StageName
from ..inference.cpus import available_cpus
from ..planner import EngineName
from .logs import FORMAT_VARIABLE

MAX_FILE_BYTES = 2**20
_PREFIX = "MOTIONSERVE_"

Positive = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Seconds = Annotated[float, Field(gt=0, le=366 * 86400)]


def _checked_key(key: SecretStr) -> SecretStr:
    text = key.get_secret_value()
    if len(text) < 16 or not (text.isascii() and text.isprintable()) or " " in text:
        raise ValueError("a key is at least 16 ASCII characters, without spaces")
    return key


def _checked_redis_url(url: SecretStr) -> SecretStr:
    if not re.match(r"(rediss?(\+sentinel)?|unix)://", url.get_secret_value()):
        raise ValueError("it must start with redis://, rediss://, unix:// or redis+sentinel://")
    return url


def _checked_host(name: str) -> str:
    if not re.fullmatch(r"\*|(\*\.)?[\w-]+(\.[\w-]+)*", name, re.ASCII):
        raise ValueError("give a name like robots.example.com or *.example.com, without a port")
    return name.lower()


Key = Annotated[SecretStr, AfterValidator(_checked_key)]
Origin = Annotated[
    str,
    Field(pattern=r"^(\*|https?://[^/\s]+/?)$"),
    AfterValidator(lambda o: o.rstrip("/").lower()),
]
Host = Annotated[str, AfterValidator(_checked_host)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Autoscaling(_Section):
    min_replicas: Positive = 1
    max_replicas: Positive
    target_requests: Annotated[float, Field(gt=0)] = 2.0
    """Requests that are running or waiting, for each replica."""
    upscale_seconds: Seconds = 10.0
    downscale_seconds: Seconds = 300.0

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min_replicas > self.max_replicas:
            raise ValueError("min_replicas is above max_replicas")
        return self


class Scaling(_Section):
    """How many replicas a deployment has, and what Ray reserves for each."""

    replicas: Positive | None = None
    autoscaling: Autoscaling | None = None
    cpus: Share = 0.1
    resources: dict[str, Share] = {}

    @model_validator(mode="after")
    def _one_way_to_scale(self) -> Self:
        if self.replicas and self.autoscaling:
            raise ValueError("give replicas or autoscaling, not both")
        return self

    @property
    def may_be_several(self) -> bool:
        return self.autoscaling is not None or (self.replicas or 1) > 1


class StageSettings(Scaling):
    """What is not given follows the service's own `device`, `precision` and `threads`."""

    gpus: Share | None = None
    device: Device | None = None
    precision: Precision | None = None
    threads: Positive | None = None
    max_batch: Annotated[int, Field(ge=1, le=256)] = 32
    batch_wait_seconds: Annotated[float, Field(ge=0, le=0.1)] = 0.0
    """How long a batch waits for more requests. Only a GPU gains from it."""


class SessionSettings(_Section):
    max_active: Positive | None = None
    """Sessions that are awake on an actor. By default, as many as plans stay quick for."""
    busy_plan_seconds: Seconds = 0.15
    """The server is full while a tenth of its plans take longer."""
    max_stored: Positive = 10_000
    idle_seconds: Seconds = 30.0
    expire_seconds: Seconds = 3600.0
    max_actors: Positive = Field(default_factory=lambda: min(available_cpus(), 8))
    """More actors than CPUs only take turns on them, and batch less."""
    spare_actors: Positive = 2
    actor_cpus: Share = 0.0

    @model_validator(mode="after")
    def _sleep_before_expiry(self) -> Self:
        if self.idle_seconds > self.expire_seconds:
            raise ValueError("idle_seconds is above expire_seconds")
        return self


class Limits(_Section):
    sessions_per_client: Positive = 8
    """In use at once."""
    commands_per_second: Annotated[float, Field(ge=1, allow_inf_nan=False)] = 30.0
    streams: Positive = 1000
    """For each ingress replica."""
    unacknowledged: Positive = 8
    request_seconds: Seconds = 10.0
    """How long a client may take over a request's headers, and again over its body."""
    job_seconds: Seconds = 90.0
    """How long IK, keyframes or a file may wait and run. The first IK compiles its solver."""


class Settings(BaseSettings):
    """Everything that can be set. docs/hosting.md explains each field."""

    model_config = SettingsConfigDict(
        frozen=True,
        extra="forbid",
        env_prefix=_PREFIX,
        env_nested_delimiter="__",
        env_ignore_empty=True,
    )

    model: str = "starter"
    styles: Path | None = None
    engine: EngineName = "neural"
    """Of a session that does not choose."""
    graph: Path | None = None
    fallback: bool = True
    meshes: Path | None = None
    """A folder of Unitree's STL files. By default those that were pulled, if any."""
    rooms: bool = True
    """Whether visitors may see each other's robots."""
    scene: Path | None = None
    """A scene file, whose props furnish the rooms and whose agents are the crowd."""
    device: Device = "cpu"
    precision: Precision = "float32"
    threads: Positive | None = None

    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    address: str | None = None
    """Of a Ray cluster to join."""
    redis_url: Annotated[SecretStr, AfterValidator(_checked_redis_url)] | None = None

    api_key: Key | None = None
    admin_key: Key | None = None
    allowed_hosts: list[Host] = []
    """Names by which clients reach the service, besides addresses and localhost."""
    allowed_origins: list[Origin] = []
    trusted_proxies: list[IPvAnyNetwork] = []
    trusted_hops: Annotated[int, Field(ge=0, le=8)] = 0
    """Further proxies in front of those, whatever their addresses: a CDN, a cloud's balancer."""

    root: StageSettings = StageSettings()
    pose: StageSettings = StageSettings()
    vq: StageSettings = StageSettings()
    ingress: Scaling = Scaling()
    sessions: SessionSettings = SessionSettings()
    limits: Limits = Limits()

    @model_validator(mode="after")
    def _stages_can_run(self) -> Self:
        for name in STAGES:
            try:
                device = self.runtime(name).device
            except ValidationError as error:
                raise ValueError(f"{name}: {describe_validation_error(error)}") from None
            if device == "cuda" and self.stage(name).gpus == 0:
                raise ValueError(f"{name} runs on cuda, so its gpus must be above 0")
        return self

    @property
    def stored_per_client(self) -> int:
        """One client's share of the store."""
        return max(self.sessions.max_stored // 100, self.limits.sessions_per_client)

    @property
    def sockets_per_client(self) -> int:
        """One client's share of the WebSockets: at least four streams and two rooms a session."""
        return max(self.limits.streams // 10, 6 * self.limits.sessions_per_client)

    def stage(self, name: StageName) -> StageSettings:
        return getattr(self, name)

    def runtime(self, name: StageName) -> RuntimeOptions:
        """How a stage runs: its own settings, or else the service's."""
        stage = self.stage(name)
        return RuntimeOptions(
            device=stage.device or self.device,
            precision=stage.precision or self.precision,
            threads=stage.threads or self.threads or int(stage.cpus) or None,
        )

    def gpus(self, name: StageName) -> float:
        """The GPUs that a replica reserves. By default the three stages share one."""
        gpus = self.stage(name).gpus
        return 0.3 * (self.runtime(name).device == "cuda") if gpus is None else gpus


def load_settings(values: Mapping[str, Any] | None = None, file: Path | None = None) -> Settings:
    """Settings from `values`, then a YAML `file`, then `MOTIONSERVE_*` variables.

    Raises `InputError` for an unknown or impossible setting.
    """
    _check_variables()
    given = {name: value for name, value in (values or {}).items() if value is not None}
    try:
        return Settings(**(_read(file) if file else {}) | given)
    except ValidationError as error:
        raise InputError(f"Bad setting: {describe_validation_error(error)}.") from None
    except SettingsError as error:
        raise InputError(f"Bad setting: {error}. Lists in the environment are JSON.") from None


def _check_variables() -> None:
    """Refuse a misspelt variable. Others pass: Kubernetes sets some for a service of our name."""
    known = {v.removeprefix(_PREFIX) for v in (CACHE_VARIABLE, DATA_VARIABLE, FORMAT_VARIABLE)}
    for name, field in Settings.model_fields.items():
        parts = getattr(field.annotation, "model_fields", ())
        known |= {each.upper() for each in (name, *(f"{name}__{part}" for part in parts))}
    for variable in os.environ:
        name = variable.upper().removeprefix(_PREFIX)
        if not variable.upper().startswith(_PREFIX) or name.partition("__")[0] in known:
            continue
        if alike := difflib.get_close_matches(name, known, 1, 0.8):
            raise InputError(f"There is no setting {variable}. Do you mean {_PREFIX}{alike[0]}?")


def _read(file: Path) -> dict[str, Any]:
    with file.open("rb") as stream:
        text = stream.read(MAX_FILE_BYTES + 1)
    if len(text) > MAX_FILE_BYTES:
        raise InputError(f"{file} is over {MAX_FILE_BYTES >> 20} MiB: it is no configuration.")
    try:
        values = yaml.safe_load(text) or {}
    except (RecursionError, yaml.YAMLError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}," if mark else ""
        problem = getattr(error, "problem", None) or getattr(error, "reason", "too deep")
        raise InputError(f"{file}{place} is not YAML: {problem}.") from None
    if not isinstance(values, dict):
        raise InputError(f"{file} must hold settings as `name: value`.")
    if unknown := [name for name in values if name not in Settings.model_fields]:
        known = ", ".join(Settings.model_fields)
        raise InputError(f"{file}: there is no setting {unknown[0]!r:.80}. Choose from: {known}.")
    return values
