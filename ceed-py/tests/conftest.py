"""The backends that tests run on. One that this machine lacks skips its tests."""

import pytest

import ceed


def _open(resource):
    try:
        return ceed.Context(resource)
    except ceed.ResourceError as error:
        pytest.skip(str(error).partition(" (known")[0])


@pytest.fixture(scope="session", params=["/cpu/self", "/gpu/cuda"])
def context(request):
    return _open(request.param)


@pytest.fixture(scope="session", params=["/fixture/emulator", "/gpu/cuda"])
def remote(request):
    """A backend whose memory is not the host's. The emulator comes from the fixtures plugin."""
    return _open(request.param)


@pytest.fixture(scope="session")
def cuda():
    return _open("/gpu/cuda")
