"""RTSP cameras in and an MQTT broker out, all on loopback."""

import contextlib
import json
import os
import signal
import socket
import subprocess

import pytest
from stand_ins import ROOT, rtsp_camera, run, shows_face, write_video

PUBLISH = ROOT / "pipelines" / "examples" / "publish-mqtt"


@contextlib.contextmanager
def started(*command, **options):
    with subprocess.Popen(command, start_new_session=True, text=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def broker(tmp_path):
    """Yields the options that lead a client to it."""
    with socket.create_server(("127.0.0.1", 0)) as vacant:
        port = vacant.getsockname()[1]
    (tmp_path / "broker.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")
    command = "/usr/sbin/mosquitto", "-c", tmp_path / "broker.conf"
    with started(*command, stderr=subprocess.PIPE) as process:
        assert any("running" in line for line in process.stderr)
        yield "-h", "127.0.0.1", "-p", str(port)


def test_two_cameras_share_a_broker(broker):
    subscribe = "mosquitto_sub", *broker, "-t", "cvcl/#", "-v", "-W", "200"
    received = {"door": [], "yard": []}
    with contextlib.ExitStack() as stack:
        camera = stack.enter_context(rtsp_camera())
        subscriber = stack.enter_context(started(*subscribe, stdout=subprocess.PIPE))
        for name in received:
            stack.enter_context(started(PUBLISH, name, camera, *broker))
        for line in subscriber.stdout:
            topic, message = line.split(" ", 1)
            received[topic.removeprefix("cvcl/")].append(json.loads(message))
            if min(map(len, received.values())) == 8:
                break

    for name, lines in received.items():
        assert len(lines) >= 8
        assert [line["frame"] - lines[0]["frame"] for line in lines] == list(range(len(lines)))
        assert all(line["stream_id"] == name and shows_face(line) for line in lines)
        assert all(line["objects"][0]["track"] == 1 for line in lines)


def test_publisher_keeps_every_frame_and_reconnects(broker):
    subscribe = "mosquitto_sub", *broker, "-t", "cvcl/door", "-W", "200"
    numbers = []
    with (
        rtsp_camera(frames=30) as camera,
        started(*subscribe, stdout=subprocess.PIPE) as subscriber,
        started(PUBLISH, "door", camera, *broker, stderr=subprocess.PIPE) as publisher,
    ):
        for line in subscriber.stdout:
            numbers.append(json.loads(line)["frame"])
            if len(numbers) > 1 and numbers[-1] == 0:
                break
        publisher.terminate()
        assert "reconnecting" in publisher.communicate()[1] and publisher.returncode == 0
    assert numbers == [*range(len(numbers) - 1), 0] and len(numbers) > 28


@pytest.mark.parametrize("options", [(), ("-A", "127.0.0.1")])
def test_publisher_ends_with_its_source(broker, tmp_path, options):
    broker = *broker, *options
    video = write_video(tmp_path / "it's!a=(b);.mkv")
    run(PUBLISH, "door", f"file://{video}", *broker, "--retain")
    last = run("mosquitto_sub", *broker, "-t", "cvcl/door", "-C", "1", "-W", "60").stdout
    assert shows_face(json.loads(last))


def test_publisher_reports_failure(broker):
    with rtsp_camera() as camera:
        done = run(PUBLISH, "door", camera + "-absent", *broker, check=False)
    assert done.returncode != 0 and "Not found" in done.stderr
    assert run(PUBLISH, "door/#", camera, *broker, check=False).returncode == 2
