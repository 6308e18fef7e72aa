import pytest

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
        ("allowed_hosts: [robots.example:8000]", "without a port"),
        ("trusted_proxies: [nginx]", "trusted_proxies"),
        ("pose:\n\treplicas: 2", "line 2, is not YAML"),
        ("- 1", "name: value"),
    ],
)
def test_a_bad_configuration_names_its_fault(tmp_path, text, message):
    (tmp_path / "serve.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_settings(file=tmp_path / "serve.yaml")


@pytest.mark.parametrize("name", ["APIKEY", "SESSIONS_MAX_ACTIVE", "ROOM"])
def test_a_misspelt_variable_is_refused_and_a_foreign_one_is_not(monkeypatch, name):
    for foreign in ("SERVICE_HOST", "SERVICE_PORT", "PORT_8000_TCP", "SERVE_SVC_PORT"):
        monkeypatch.setenv(f"MOTIONSERVE_{foreign}", "1")
    assert load_settings().port == 8000
    monkeypatch.setenv(f"MOTIONSERVE_{name}", "1")
    with pytest.raises(InputError, match=f"no setting MOTIONSERVE_{name}. Do you mean"):
        load_settings()
