import pytest

from harness.policy import AsyncGuard, Guard


@pytest.fixture(params=[Guard, AsyncGuard])
def door(request):
    return request.param
