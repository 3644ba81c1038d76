"""What a Dictionary keeps on each GPU between calls."""

from collections.abc import Callable, Hashable
from threading import RLock
from typing import Any, TypeVar

from .. import _core
from .gpu import Gpu

# Enough for the lasso's set-up and for every scale of SACO-II's weights in one call.
_KEPT_PARTS = 12

Part = TypeVar("Part")


class GpuDictionary:
    """`core`, and the device arrays made from it. Threads and streams may share one."""

    def __init__(self, core: _core.Dictionary) -> None:
        self.core = core
        self.n_atoms, self.n_features = core.atoms.shape
        self._lock = RLock()
        self._devices: dict[str, dict[Hashable, Any]] = {}

    def cached(self, gpu: Gpu, key: Hashable, make: Callable[[], Part]) -> Part:
        """What `make()` gave for this key on this device. Nothing may write to it afterwards."""
        probe = gpu.xp.empty(1)
        with self._lock:
            parts = self._devices.setdefault(str(probe.device), {})  # Latest used last.
            if key in parts:
                part = parts.pop(key)
            else:
                part = make()
                gpu.download(probe)  # Other streams may read the part once this one has caught up.
            parts[key] = part
            if len(parts) > _KEPT_PARTS:
                del parts[next(iter(parts))]
            return part
