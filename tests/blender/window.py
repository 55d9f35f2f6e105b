"""A stand-in for Blender's window manager, which the bpy module lacks: timers, modal handlers, events and undo pushes.

It runs the operators' own `invoke`, `modal` and `cancel`, and the add-on's own timer functions, on the real undo stack.
tools/walkthrough.py checks the same paths in a real window.
"""

import time
from contextlib import closing, contextmanager
from types import SimpleNamespace

import bpy

from splatelier.operators.base import Job

PAUSE = 0.2  # seconds: longer than Live waits after a change
_TICK = 0.02  # seconds on the stand-in's clock for each pass of the event loop
_REST = 1.0  # seconds of that clock after which timers that still fire will never stop
_PATIENCE = 180  # real seconds for a job, which may have to compile the engine's kernels


def registered(base):
    """The add-on's registered subclasses of a Blender type."""
    found, unvisited = {}, [base]
    while unvisited:
        unvisited += (cls := unvisited.pop()).__subclasses__()
        if cls.__module__.startswith("splatelier.") and cls.is_registered:
            found[cls.__name__] = cls
    return [found[name] for name in sorted(found)]


def instance(cls, **members):
    """Blender makes instances only for its own calls, but lets a subclass wrap any struct; this one has no state."""
    plain = {name: getattr(bpy.types.bpy_struct, name) for name in ("__getattribute__", "__setattr__")}
    return type(cls.__name__, (cls,), plain | members)(bpy.context.preferences.apps)


class Overlay:
    """An object with some of its attributes replaced."""

    def __init__(self, base, **members):
        self.__dict__.update(members, _base=base)

    def __getattr__(self, name):
        return getattr(self._base, name)


class Window:
    def __init__(self, monkeypatch):
        self.clock, self.timers, self.event_timers, self.handlers = 0.0, {}, [], []
        self.started, self.undo_steps, self.reports = [], [], []  # modal operators' ids, steps' names, (kind, text)
        self.last_button = ("NONE", "NOTHING")
        self._ops, self._ed = bpy.ops.splatelier, bpy.ops.ed
        manager = Overlay(
            bpy.context.window_manager,
            event_timer_add=self._add_event_timer,
            event_timer_remove=self.event_timers.remove,
            modal_handler_add=lambda operator: self.handlers.insert(0, operator),
        )
        self.context = Overlay(bpy.context, window_manager=manager)
        monkeypatch.setattr(bpy.app.timers, "register", self._add_timer)
        monkeypatch.setattr(bpy.app.timers, "unregister", self.timers.pop)
        monkeypatch.setattr(bpy.app.timers, "is_registered", self.timers.__contains__)
        calls = {cls.bl_idname.partition(".")[2]: self._caller(cls) for cls in registered(bpy.types.Operator)}
        monkeypatch.setitem(vars(bpy.ops), "splatelier", SimpleNamespace(**calls))
        monkeypatch.setitem(vars(bpy.ops), "ed", Overlay(self._ed, undo_push=self.push))

    # What a user does.

    def press(self, name, **properties):
        return getattr(bpy.ops.splatelier, name)("INVOKE_DEFAULT", True, **properties)

    def edit(self, owner, name, value):
        """A widget runs the property's callback, and then pushes an undo step."""
        setattr(owner, name, value)
        self.push(name)

    def click(self, obj):
        bpy.context.view_layer.objects.active = obj
        self.push("Select")
        bpy.context.view_layer.update()

    def undo(self):
        self._ed.undo()
        self.run_timers()

    def redo(self):
        self._ed.redo()
        self.run_timers()

    def send(self, kind, value="PRESS"):
        """Returns whether the event passed every handler."""
        if kind != "TIMER":
            self.last_button = kind, value
        for operator in list(self.handlers):
            outcome = operator.modal(self.context, SimpleNamespace(type=kind, value=value))
            if outcome & {"FINISHED", "CANCELLED"}:
                self.handlers.remove(operator)
                self._ended(operator, outcome, undo=True)
            if "PASS_THROUGH" not in outcome:
                return False
        return True

    def close(self):
        """As when another file is loaded."""
        while self.handlers:
            self.handlers.pop().cancel(self.context)
        self.timers.clear()

    # The event loop.

    def run_timers(self, seconds=_TICK):
        """Time passes, but no job hears from its engine."""
        for _ in range(round(seconds / _TICK)):
            self.clock += _TICK
            for function in [function for function, due in self.timers.items() if due <= self.clock]:
                if (pause := function()) is None:
                    self.timers.pop(function, None)
                else:
                    self.timers[function] = self.clock + pause
            bpy.context.view_layer.update()

    def finish_jobs(self, until=lambda: False):
        """The jobs end, but no timer function runs."""
        deadline = time.monotonic() + _PATIENCE
        while self.handlers and not until():
            assert self.event_timers, "a modal operator that has no timer never wakes"
            assert time.monotonic() < deadline, "a job does not end"
            self.send("TIMER", "NOTHING")
            time.sleep(0.002)

    def settle(self):
        deadline = self.clock + _REST
        while self.handlers or self.timers:
            assert self.clock < deadline, f"it never rests: {self.started}"
            self.finish_jobs()
            self.run_timers()
        assert not self.event_timers and Job.waiting_for is None

    def push(self, message):
        self.undo_steps.append(message)
        self._ed.undo_push(message=message)

    def forget(self):
        for record in (self.started, self.undo_steps, self.reports):
            record.clear()

    def _add_timer(self, function, first_interval=0, persistent=False):
        self.timers[function] = self.clock + first_interval

    def _add_event_timer(self, time_step, window=None):
        self.event_timers.append(timer := object())
        return timer

    def _caller(self, cls):
        real = getattr(self._ops, cls.bl_idname.partition(".")[2])

        def call(mode="EXEC_DEFAULT", undo=False, **given):
            if mode != "INVOKE_DEFAULT":
                return real(mode, undo, **given)
            assert real.poll(), f"{cls.bl_idname} cannot run here"
            operator = self._operator(cls, real.get_rna_type(), given)
            event = SimpleNamespace(type=self.last_button[0], value=self.last_button[1])
            outcome = operator.invoke(self.context, event) if hasattr(cls, "invoke") else operator.execute(self.context)
            assert ("RUNNING_MODAL" in outcome) == (operator in self.handlers)
            if operator in self.handlers:
                self.started.append(cls.bl_idname)
            self._ended(operator, outcome, undo)
            return outcome

        call.poll, call.get_rna_type = real.poll, real.get_rna_type
        return call

    def _operator(self, cls, rna, given):
        values = {one.identifier: getattr(one, "default", ()) for one in rna.properties if one.identifier != "rna_type"}
        assert set(given) <= set(values)
        return instance(
            cls,
            **values | given,
            properties=SimpleNamespace(is_property_set=lambda name, ghost=True: name in given),
            report=lambda _, kinds, text: self.reports.append((*kinds, text)),
            __eq__=object.__eq__,  # they all wrap one struct
        )

    def _ended(self, operator, outcome, undo):
        if undo and "FINISHED" in outcome and "UNDO" in operator.bl_options:
            self.push(operator.bl_label)


@contextmanager
def open_window(monkeypatch):
    with monkeypatch.context() as patch, closing(Window(patch)) as window:
        yield window
