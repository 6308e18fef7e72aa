"""`/openapi.json` is enough to use the API, and true."""

import jsonschema
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from motionserve.deployments.jobs import T_POSE
from support.service import ADMIN_KEY

# A type cannot say which styles exist or which poses are fit, and a command converts numbers.
UNCHECKED = ("positive_data_acceptance", "negative_data_rejection")


@pytest.fixture(scope="module")
def document(service):
    return service.http.get("/openapi.json").json()


def operations(document):
    return {
        operation["operationId"]: operation | {"path": path, "method": method}
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    }


def closed(schema):
    """The schema, refusing every field that it does not describe."""
    if isinstance(schema, list):
        return [closed(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    more = {"additionalProperties": False} if "properties" in schema else {}
    return {name: closed(each) for name, each in schema.items()} | more


def examples(operation):
    body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
    named = [each["value"] for each in body.get("examples", {}).values()]
    return named or [body.get("example")]


class Reader:
    """A client that knows only the document. It holds every answer to its description."""

    def __init__(self, service, document):
        self.http, self.document, self.operations = service.http, document, operations(document)

    def call(self, name, body=None, secrets=(), **parameters):
        operation, headers = self.operations[name], {}
        for scheme, secret in dict(secrets).items():
            assert {scheme: []} in operation["security"]
            assert self.document["components"]["securitySchemes"][scheme]["scheme"] == "bearer"
            headers["Authorization"] = f"Bearer {secret}"
        path = operation["path"].format(**parameters)
        answer = self.http.request(operation["method"], path, json=body, headers=headers)
        responses, status = operation["responses"], str(answer.status_code)
        described = responses.get(status) or responses[f"{status[0]}XX"]
        if not answer.content:
            assert "content" not in described
            return None
        schema = described["content"][answer.headers["Content-Type"]]["schema"]
        components = {"components": {"schemas": closed(self.document["components"]["schemas"])}}
        jsonschema.Draft202012Validator(schema | components).validate(answer.json())
        return answer.json()


def test_a_session_and_its_plans_are_made_from_the_document_alone(service, document):
    reader = Reader(service, document)
    create = reader.operations["create_session"]
    session = reader.call("create_session", examples(create)[0])
    link = create["responses"]["201"]["links"]["plan"]
    ids = {name: session[source.rpartition("/")[2]] for name, source in link["parameters"].items()}
    assert reader.call("plan", {}, **ids)["error"]["code"] == "unauthorized"
    own = ids | {"secrets": {"token": session["token"]}}
    for name in ("plan", "advance", "push", "set_context", "reset", "read_session"):
        for example in examples(reader.operations[name]):
            assert reader.call(name, example, **own)["qpos"], name
    assert reader.call("list_sessions", secrets={"adminKey": ADMIN_KEY})
    assert reader.call("end_session", **own) is None


@pytest.mark.parametrize("name", ["model", "styles", "healthz", "readyz", "inbetween", "ik"])
def test_an_example_is_answered_as_described(service, document, name):
    reader = Reader(service, document)
    assert "error" not in reader.call(name, *examples(reader.operations[name]))


def test_every_body_and_every_field_of_a_command_is_described(document):
    schemas = document["components"]["schemas"]
    assert "HTTPValidationError" not in schemas
    assert all("description" in field for field in schemas["Command"]["properties"].values())
    assert "m/s" in schemas["Command"]["properties"]["speed"]["description"]
    for name, operation in operations(document).items():
        assert "requestBody" in operation or operation["method"] != "post" or name == "reset"
        assert "security" in operation or name in ("healthz", "readyz")


def test_a_wrong_method_is_told_the_right_ones(service):
    assert service.http.put("/v1/sessions/a/clips/b").headers["Allow"] == "POST, GET, DELETE"
    assert service.http.put("/").headers["Allow"] == "GET"


def test_a_value_of_another_type_is_not_converted_but_a_whole_float_is_a_seed(service):
    assert service.http.post("/v1/sessions", json={"seed": 12.0}).status_code == 201
    for body in ({"seed": "12"}, {"seed": True}, {"foot_lock": "no"}):
        assert service.http.post("/v1/sessions", json=body).status_code == 422
    refused = service.http.post("/v1/ik", json=T_POSE | {"floor": False})
    assert "floor" in refused.json()["error"]["message"]


@pytest.mark.slow
def test_schemathesis_finds_no_mismatch(service, document):
    api = schemathesis.openapi.from_dict(document)
    api.config.update(base_url=service.url)
    api.config.checks.update(excluded_check_names=list(UNCHECKED))
    api.validate()
    quick = settings(
        max_examples=6, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )

    for operation in (result.ok() for result in api.get_all_operations()):
        session = service.http.post("/v1/sessions").json()
        token = ADMIN_KEY if operation.label == "GET /v1/sessions" else session["token"]
        modes = schemathesis.GenerationMode

        @quick
        @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in modes]))
        def check(session, token, case):
            if "{session_id}" in case.path:
                case.path_parameters["session_id"] = session["id"]
            case.call_and_validate(headers={"Authorization": f"Bearer {token}"}, timeout=120)

        check(session, token)
