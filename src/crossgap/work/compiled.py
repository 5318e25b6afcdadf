"""Keep JAX's compiled programs between runs."""

import os

import platformdirs

_SETTINGS = {
    "JAX_COMPILATION_CACHE_MAX_SIZE": str(2**30),
    "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
}


def keep_compiled() -> None:
    """JAX reads these when it is imported, here and in workers. The user's own settings stand."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        folder = platformdirs.user_cache_path("crossgap", appauthor=False) / "compiled"
        os.environ |= _SETTINGS | {"JAX_COMPILATION_CACHE_DIR": str(folder)} | dict(os.environ)
