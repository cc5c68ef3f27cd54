"""These fail if Ray changes a private part that Tolman uses. test_on_ray.py has three more."""

import ray
from ray._private import ray_constants, services, worker
from ray._private.runtime_env import uv_runtime_env_hook
from ray._raylet import AuthenticationTokenLoader

from tolman.execution.on_ray import private_api


def test_ray_takes_the_loopback_address_without_looking_for_another(monkeypatch):
    monkeypatch.setattr(services, "node_ip_address_from_perspective", lambda address: "looked up")
    monkeypatch.setattr(ray_constants, "ENABLE_RAY_CLUSTER", True)
    with private_api.loopback_address():
        assert ray.util.get_node_ip_address() in ("127.0.0.1", "::1")
    assert ray.util.get_node_ip_address() == "looked up"
    assert ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR == "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"


def test_ray_keeps_its_token_until_it_is_told_to_forget(monkeypatch):
    def token_after_setting(value):
        monkeypatch.setenv("RAY_AUTH_TOKEN", value)
        loader = AuthenticationTokenLoader.instance()
        return loader.get_token_for_http_header(ignore_auth_mode=True)["authorization"]

    private_api.forget_token()
    assert token_after_setting("first") == token_after_setting("second") == "Bearer first"
    private_api.forget_token()
    assert token_after_setting("second") == "Bearer second"
    private_api.forget_token()


def test_ray_leaves_the_runtime_env_alone_under_uv(monkeypatch):
    monkeypatch.setattr(uv_runtime_env_hook, "_get_uv_run_cmdline", lambda: ["uv", "run", "tolman"])
    monkeypatch.setattr(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", True)
    with private_api.no_uv_hook():
        assert worker._maybe_modify_runtime_env({}, _skip_env_hook=True) == {}
    assert "py_executable" in worker._maybe_modify_runtime_env({}, _skip_env_hook=True)
