"""Pulling tiny stand-ins from a stand-in hub on loopback."""

import shutil
import socket
import time

import huggingface_hub.constants
import pytest

from motionserve.inference import Bundle, ModelError, open_model
from motionserve.inference.models import g1_folder
from motionserve.inference.release import conversion, convert_release, download, pull
from support.releases import assert_holds

CUT = 300_000
TRIES = len(download.ATTEMPT_WAITS)


def pull_g1(source=None):
    return pull.pull_g1(g1_folder(), source)


@pytest.fixture
def pose(release):
    return release.safetensors.files["pose"]


@pytest.fixture
def models(tmp_path):
    return tmp_path / "cache/models"


def kept(models):
    return sorted(path.name for path in models.iterdir() if path.suffix != ".lock")


def test_the_official_weights_come_with_the_released_styles(hub, model, models, capsys):
    bundle = pull_g1()
    assert_holds(bundle, model)
    origin = bundle.manifest.origin
    assert (origin.layout, origin.published_weights) == ("safetensors", True)
    assert origin.published_styles
    assert [style.name for style in bundle.styles] == list(hub.release.styles)
    assert kept(models) == ["g1"]

    out, err = capsys.readouterr()
    assert out == ""
    for told in ("NVIDIA Open Model Agreement", "NVIDIA Open Model License", "100%"):
        assert told in err


def test_it_asks_for_the_pinned_files_and_nothing_else(hub, tmp_path):
    pull_g1()
    official = "/nvidia/MotionBricks/resolve/3cb362d9b95aa40462abcb4d8cfae9ffb6d97410"
    styles = "/LocalAI-io/MotionBricks-G1-GGML/resolve/cc2a47603dbc203a4f18f35dd06ed3611833f506"
    assert [path for path, _ in hub.requests if not path.startswith("/storage")] == [
        *(f"{official}/{file.path}" for file in hub.release.safetensors.files.values()),
        *(f"{styles}/styles/{name}.mbstyle" for name in hub.release.styles),
    ]
    assert {(h["User-Agent"], h["Authorization"]) for _, h in hub.requests} == {
        ("motionserve", None)
    }
    assert not (tmp_path / "hf").exists()


def test_the_users_token_goes_to_the_hub(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "made-up")
    pull_g1()
    assert hub.requests[0][1]["Authorization"] == "Bearer made-up"


def test_first_use_pulls_and_later_use_is_offline(hub):
    first = open_model("g1")
    hub.requests.clear()
    assert open_model("g1").identity == pull_g1().identity == first.identity
    assert hub.requests == []


def test_a_folder_named_g1_is_not_guessed_at(hub, originals):
    convert_release(originals["gguf"], "g1")
    with pytest.raises(ModelError, match=r"Write \./g1 for the folder"):
        open_model("g1")
    assert open_model("./g1").manifest.origin.layout == "gguf"
    assert hub.requests == []


def test_dropped_connections_resume_for_as_long_as_they_get_further(hub, pose, model):
    hub.faults[pose.path] = [("cut", 50_000)] * 6
    assert_holds(pull_g1(), model)
    assert hub.starts(pose) == list(range(0, 300_001, 50_000))


@pytest.mark.parametrize("suffix", ["", ".part"])
@pytest.mark.parametrize("held", [CUT, None])
def test_what_a_stopped_run_left_is_used(suffix, held, hub, pose, model, models, originals):
    left = models / f".g1.partial/safetensors/{pose.path}{suffix}"
    left.parent.mkdir(parents=True)
    left.write_bytes((originals["safetensors"] / pose.path).read_bytes()[:held])
    assert_holds(pull_g1(), model)
    assert 0 not in hub.starts(pose)


def test_a_later_run_resumes(hub, pose, model, models, capsys):
    hub.faults[pose.path] = [("cut", CUT), *[503] * TRIES]
    with pytest.raises(ModelError, match=r"HTTP 503.*to resume"):
        pull_g1("safetensors")
    assert not (models / "g1").exists()

    hub.transfers.clear()
    assert_holds(pull_g1(), model)
    assert hub.starts(pose) == [CUT]
    assert hub.starts(hub.release.safetensors.files["root"]) == []
    assert "Resuming after" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("faults", "starts"),
    [
        (["corrupt"], [0, 0]),
        ([("cut", CUT), "corrupt"], [0, CUT, 0]),
        ([("cut", CUT), "no range"], [0, CUT]),
        ([429, 502], [0, 0, 0]),
    ],
)
def test_transient_failures_are_retried(faults, starts, hub, pose, model):
    hub.faults[pose.path] = list(faults)
    bundle = pull_g1()
    assert_holds(bundle, model)
    assert bundle.manifest.origin.layout == "safetensors"
    assert hub.starts(pose) == starts


def test_a_rate_limit_is_waited_out_for_as_long_as_the_server_asks(hub, pose, model, monkeypatch):
    waits = []
    monkeypatch.setattr(huggingface_hub.utils._http.time, "sleep", waits.append)
    hub.faults[pose.path] = [429] * 4
    assert pull_g1().manifest.origin.layout == "safetensors"
    assert len(waits) == 4 and min(waits) >= 90


def test_files_that_do_not_convert_give_way_to_the_second_source(hub, model, monkeypatch, capsys):
    def refuse(files):
        raise ModelError("A tensor is missing.")

    monkeypatch.setitem(conversion._READERS, "safetensors", refuse)
    assert_holds(bundle := pull_g1(), model)
    assert bundle.manifest.origin.layout == "gguf"
    assert "A tensor is missing. Trying the next source." in capsys.readouterr().err


def test_a_silent_server_times_out(hub, pose, model, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DOWNLOAD_TIMEOUT", 1)
    hub.faults[pose.path] = [("stall", CUT)]
    assert_holds(pull_g1(), model)
    assert hub.starts(pose)[:2] == [0, CUT]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("corrupt", "without its published SHA-256"),
        ("longer", "is longer than"),
        ("endless", "is longer than"),
        (401, "hf auth login"),
        (404, "HTTP 404"),
        (429, "HF_TOKEN raises"),
        (("cut", 0), "the connection failed"),
    ],
)
def test_gguf_is_the_second_source(fault, cause, hub, pose, model, models, capsys):
    hub.faults[pose.path] = [fault] * 10
    bundle = pull_g1()
    assert_holds(bundle, model)
    assert (bundle.manifest.origin.layout, bundle.manifest.origin.published_weights) == (
        "gguf",
        True,
    )
    assert cause in capsys.readouterr().err
    assert kept(models) == ["g1"]


def test_corrupt_files_never_become_a_model(hub, pose, models):
    for file in (pose, hub.release.gguf.files["pose"]):
        hub.faults[file.path] = ["corrupt"] * TRIES
    with pytest.raises(ModelError, match=r"nvidia/MotionBricks.*SHA-256.*LocalAI-io.*SHA-256"):
        open_model("g1")
    assert not (models / "g1").exists()
    assert not list(models.rglob("pose.gguf*"))


def test_our_styles_stand_in_until_the_released_ones_can_be_had(hub, pose, models, capsys, caplog):
    hub.faults["styles/walk_gun.mbstyle"] = [404, 404]
    first = pull_g1()
    assert "motionserve's own stand in" in capsys.readouterr().err
    assert not first.manifest.origin.published_styles
    assert not any(style.source_sha256 for style in first.styles)
    assert pull_g1().manifest == first.manifest
    assert open_model("g1").manifest == first.manifest
    assert "g1 lacks its released styles" in caplog.text

    second = pull_g1()
    assert second.manifest.origin.published_styles
    assert [style.name for style in second.styles] == list(hub.release.styles)
    assert second.identity == first.identity
    assert hub.starts(pose) == [0]
    assert kept(models) == ["g1"]


def test_a_damaged_model_is_replaced_but_only_by_a_whole_one(hub, pose, model, models, capsys):
    (pull_g1().folder / "vq.safetensors").write_bytes(b"damaged")
    assert_holds(pull_g1(), model)
    assert "is damaged" in capsys.readouterr().err

    hub.faults["g1-f32/pose.gguf"] = [404]
    with pytest.raises(ModelError, match="404"):
        pull_g1("gguf")
    assert_holds(open_model("g1"), model)
    assert pull_g1("gguf").manifest.origin.layout == "gguf"
    assert kept(models) == ["g1"]


def test_no_hub(hub, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(ModelError, match="Cannot download g1: the connection failed"):
            pull_g1()
    monkeypatch.setenv("HF_ENDPOINT", "127.0.0.1")
    with pytest.raises(ModelError, match="is not a web address"):
        pull_g1()


def test_offline_mode_is_obeyed(hub, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match="HF_HUB_OFFLINE is set"):
        open_model("g1")
    assert hub.requests == []


def test_a_cache_without_room_is_found_out_first(hub, monkeypatch, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(ModelError, match=r"Cannot write in .*MOTIONSERVE_CACHE_DIR"):
        pull_g1()
    (tmp_path / "cache").unlink()
    full = shutil.disk_usage(tmp_path)._replace(free=1_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    with pytest.raises(ModelError, match=r"1\.0 MB are free"):
        pull_g1()
    assert hub.requests == []


def test_a_killed_process_is_resumed(hub, pose, model, models, tmp_path):
    partial = models / f".g1.partial/safetensors/{pose.path}.part"
    hub.faults[pose.path] = [("stall", CUT)]
    with hub.start_cli(tmp_path, "model", "pull", "g1") as process:
        try:
            assert hub.stalled.wait(60)
            deadline = time.monotonic() + 60
            while not partial.exists() or partial.stat().st_size < CUT / 2:
                assert time.monotonic() < deadline
                time.sleep(0.01)
        finally:
            process.terminate()
    assert not partial.with_suffix("").exists()
    assert not (models / "g1").exists()
    assert_holds(open_model("g1"), model)
    first, second = hub.starts(pose)
    assert first == 0 < CUT / 2 <= second <= CUT


def test_two_processes_download_once(hub, pose, model, models, tmp_path):
    hub.faults[pose.path] = [("stall", CUT)]
    with hub.start_cli(tmp_path, "model", "pull", "g1") as first:
        assert hub.stalled.wait(60)
        with hub.start_cli(tmp_path, "model", "check", "g1", "--legs", 0) as second:
            waiting = second.stderr.readline()
            hub.released.set()
            checked, _ = second.communicate(timeout=120)
        first.communicate(timeout=120)
    assert "Waiting for another process" in waiting
    assert first.returncode == 0
    assert "Difference from the published outputs" in checked
    assert len(hub.transfers) == len(set(hub.transfers)) == 5 + 15
    assert_holds(Bundle(models / "g1"), model)
