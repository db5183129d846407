"""`python -m sgg_keras.tune`, the same as `sgg-keras tune`."""

import sys
from types import ModuleType
from typing import Any

from sgg_keras.quiet import import_keras


class _CallableModule(ModuleType):
    """Importing this module makes it the package's attribute `tune`, in place of the function."""

    def __call__(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        import_keras(to_train=True)
        from sgg_keras.search.hyperband import tune

        return tune(*args, **kwargs)


if __name__ == "__main__":
    from sgg_keras.cli.main import main

    main(["tune", *sys.argv[1:]])
else:
    sys.modules[__name__].__class__ = _CallableModule
