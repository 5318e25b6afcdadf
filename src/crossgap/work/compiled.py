"""Keep JAX's compiled programs between runs."""

import os

import platformdirs

# JAX reads through the whole cache at every write, so it is kept small.
_SETTINGS = {
    "JAX_COMPILATION_CACHE_MAX_SIZE": str(2**27),
    "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0.1",
}


def keep_compiled() -> None:
    """JAX reads these when it is imported, here and in workers. The user's own settings stand."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        folder = platformdirs.user_cache_path("crossgap", appauthor=False) / "compiled"
        os.environ |= _SETTINGS | {"JAX_COMPILATION_CACHE_DIR": str(folder)} | dict(os.environ)
