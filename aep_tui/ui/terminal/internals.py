"""Every private name of Textual's that we use. `pyproject.toml` pins the versions they are in."""

from collections.abc import Iterable

from textual._xterm_parser import XTermParser
from textual.app import App
from textual.binding import Binding, BindingsMap
from textual.dom import DOMNode
from textual.driver import Driver
from textual.drivers.linux_driver import LinuxDriver
from textual.worker import WorkerFailed

__all__ = ["QuietApp", "XTermParser", "bind", "toggle_mouse"]


def bind(node: DOMNode, bindings: Iterable[Binding]) -> None:
    """Bindings for one instance. The public ways are for a class, or have no priority."""
    node._bindings = BindingsMap(bindings)


def toggle_mouse(driver: LinuxDriver) -> bool:
    """Whether it is captured now. The driver keeps to that when it comes back from a suspend."""
    driver._disable_mouse_support()
    driver._mouse = not driver._mouse
    driver._enable_mouse_support()
    if driver._in_band_window_resize:  # Textual then reads positions as pixels
        driver._enable_mouse_pixels()
    return driver._mouse


class QuietApp(App[None], inherit_bindings=False):
    """Textual's crash report shows local variables, which hold tokens and payloads."""

    failure: BaseException | None = None
    """What ended the app, for the command line to report."""

    @property
    def terminal(self) -> Driver | None:
        return self._driver

    def _handle_exception(self, error: Exception) -> None:
        self.failure = self.failure or (error.error if isinstance(error, WorkerFailed) else error)
        super()._handle_exception(error)

    def _fatal_error(self) -> None:
        self._close_messages_no_wait()

    def _print_error_renderables(self) -> None:
        """Nor may the report of a failed worker be printed."""
