import pytest
from starlette.requests import HTTPConnection

from motionserve.deployments.ingress.access import client_of
from motionserve.deployments.settings import Settings, load_settings
from motionserve.motion import InputError


def test_flags_override_the_file_which_overrides_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("MOTIONSERVE_PORT", "1")
    monkeypatch.setenv("MOTIONSERVE_MODEL", "from-environment")
    monkeypatch.setenv("MOTIONSERVE_POSE__CPUS", "3")
    (tmp_path / "serve.yaml").write_text(
        "port: 2\r\nmodel: from-file\r\npose: {replicas: 2}", "utf-16"
    )
    settings = load_settings({"port": 3, "model": None}, tmp_path / "serve.yaml")
    assert (settings.port, settings.model) == (3, "from-file")
    assert (settings.pose.cpus, settings.pose.replicas) == (3, 2)


def test_each_stage_runs_its_own_way():
    settings = Settings(vq={"precision": "int8", "cpus": 2.5}, pose={"device": "cuda"})
    assert [settings.gpus(name) for name in ("root", "pose")] == [0, 0.3]
    assert (settings.runtime("vq").precision, settings.runtime("vq").threads) == ("int8", 2)
    assert (settings.runtime("root").precision, settings.runtime("root").threads) == (
        "float32",
        None,
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("prot: 1", "no setting 'prot'"),
        ("pose: {replica: 2}", "pose.replica"),
        ("pose: {replicas: 2, autoscaling: {max_replicas: 3}}", "not both"),
        ("vq: {autoscaling: {min_replicas: 4, max_replicas: 3}}", "above max_replicas"),
        ("root: {device: cuda, gpus: 0}", "root runs on cuda"),
        ("api_key: short", "at least 16"),
        ("allowed_origins: [game.example]", "allowed_origins"),
        ("trusted_proxies: [nginx]", "trusted_proxies"),
        ("pose:\n\treplicas: 2", "line 2, is not YAML"),
        ("- 1", "name: value"),
    ],
)
def test_a_bad_configuration_names_its_fault(tmp_path, text, message):
    (tmp_path / "serve.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_settings(file=tmp_path / "serve.yaml")


def client(peer, forwarded=None):
    headers = [(b"x-forwarded-for", forwarded.encode())] if forwarded else []
    connection = HTTPConnection({"type": "http", "client": (peer, 1), "headers": headers})
    return client_of(connection, Settings(trusted_proxies=["10.0.0.0/8"]))


def test_forwarded_addresses_are_believed_only_from_trusted_proxies():
    user = client("192.0.2.1")
    assert user == client("10.0.0.5", "192.0.2.1") == client("::ffff:192.0.2.1")
    assert user == client("10.0.0.5", "198.51.100.9, 192.0.2.1:443, 10.1.1.1")
    assert user == client("192.0.2.1", "198.51.100.9")
    assert user != client("10.0.0.5", "192.0.2.2")
    assert client("10.0.0.5", "nonsense") == client("10.0.0.5")
    assert (
        client("2001:db8::1") == client("10.0.0.5", "[2001:db8::2]:80") != client("2001:db8:1::1")
    )


def test_only_direct_loopback_clients_are_exempt():
    assert client("127.0.0.1") == client("::1") == ""
    assert client("127.0.0.1", "192.0.2.1") != ""
    assert client("10.0.0.5", "127.0.0.1") != ""


@pytest.mark.parametrize("name", ["APIKEY", "SESSIONS_MAX_ACTIVE", "ROOM"])
def test_a_misspelt_variable_is_refused_and_a_foreign_one_is_not(monkeypatch, name):
    for foreign in ("SERVICE_HOST", "SERVICE_PORT", "PORT_8000_TCP", "SERVE_SVC_PORT"):
        monkeypatch.setenv(f"MOTIONSERVE_{foreign}", "1")
    assert load_settings().port == 8000
    monkeypatch.setenv(f"MOTIONSERVE_{name}", "1")
    with pytest.raises(InputError, match=f"no setting MOTIONSERVE_{name}. Do you mean"):
        load_settings()
