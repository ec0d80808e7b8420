"""A WebKitGTK window that takes commands as lines of JSON, and answers each with one.

WebKitGTK's WebDriver is built without touch. So this gives the window GTK's own touch events,
from which WebKit makes the trusted events that a page gets from a touch screen.
"""

import json
import select
import sys
import time
from ctypes import CDLL, CFUNCTYPE, Structure, c_char_p, c_double, c_int, c_int8, c_long, c_uint
from ctypes import c_void_p as pointer

LIBRARY = "libwebkit2gtk-4.1.so.0"
GDK_TOUCH_TYPES = {"start": 37, "move": 38, "end": 39, "cancel": 40}
# The system has no touch screen to report, so the page is told that there is one.
CLAIM_TOUCH_SCREEN = b"Object.defineProperty(navigator, 'maxTouchPoints', {value: 5})"


class GdkEventTouch(Structure):
    _fields_ = (
        *(("type", c_int), ("window", pointer), ("send_event", c_int8), ("time", c_uint)),
        *(("x", c_double), ("y", c_double), ("axes", pointer), ("state", c_uint)),
        *(("sequence", pointer), ("emulating_pointer", c_int), ("device", pointer)),
        *(("x_root", c_double), ("y_root", c_double)),
    )


class Window:
    def __init__(self):
        self._library = CDLL(LIBRARY)
        self.call("gtk_init", None, None)
        window = self.call("gtk_window_new", 0)
        self._view = self.call("webkit_web_view_new")
        script = self.call("webkit_user_script_new", CLAIM_TOUCH_SCREEN, 0, 0, None, None)
        scripts = self.call("webkit_web_view_get_user_content_manager", self._view)
        self.call("webkit_user_content_manager_add_script", scripts, script)
        self.call("gtk_window_set_default_size", window, 1024, 768)
        self.call("gtk_container_add", window, self._view)
        self.call("gtk_widget_show_all", window)

    def call(self, name, *arguments, returns=pointer):
        function = getattr(self._library, name)
        function.restype = returns
        result = function(*arguments)
        return pointer(result) if returns is pointer else result

    def work_until(self, condition):
        while not condition():
            if not self.call("g_main_context_iteration", None, 0, returns=c_int):
                time.sleep(0.002)

    def goto(self, url):
        self.call("webkit_web_view_load_uri", self._view, url.encode())
        self.work_until(
            lambda: not self.call("webkit_web_view_is_loading", self._view, returns=c_int)
        )

    def evaluate(self, body):
        """Runs the body of an async function, which returns a string."""
        results = []

        @CFUNCTYPE(None, pointer, pointer, pointer)
        def finished(_view, outcome, _data):
            finish = "webkit_web_view_call_async_javascript_function_finish"
            value = self.call(finish, self._view, pointer(outcome), None)
            text = value and self.call("jsc_value_to_string", value, returns=c_char_p)
            results.append(text.decode() if text else None)

        start = "webkit_web_view_call_async_javascript_function"
        self.call(start, self._view, body.encode(), c_long(-1), *[None] * 4, finished, None)
        self.work_until(lambda: results)
        return results[0]

    def touch(self, phase, contacts):
        seat = self.call("gdk_display_get_default_seat", self.call("gdk_display_get_default"))
        for number, x, y in contacts:
            event = self.call("gdk_event_new", GDK_TOUCH_TYPES[phase])
            fields = GdkEventTouch.from_address(event.value)
            surface = self.call("gtk_widget_get_window", self._view)
            fields.window = self.call("g_object_ref", surface)
            fields.time = int(time.monotonic() * 1000)
            fields.x, fields.y, fields.x_root, fields.y_root = x, y, x, y
            fields.sequence = number
            self.call("gdk_event_set_device", event, self.call("gdk_seat_get_pointer", seat))
            self.call("gtk_main_do_event", event)
            self.call("gdk_event_free", event)


def main():
    window = Window()
    while True:
        window.work_until(lambda: select.select([sys.stdin], [], [], 0)[0])
        if not (line := sys.stdin.readline()):
            return
        command, *arguments = json.loads(line)
        print(json.dumps(getattr(window, command)(*arguments)), flush=True)


if __name__ == "__main__":
    main()
