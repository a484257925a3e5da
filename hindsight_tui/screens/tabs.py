"""The views in their order. Each is imported when it is first needed."""

from pkgutil import resolve_name

from hindsight_tui.screens.view import View

TABS = {
    "facts": "facts:FactsView",
    "recall": "recall:RecallView",
    "leaks": "leaks:LeaksView",
    "defense": "defense:DefenseView",
    "graph": "graph:GraphView",
    "activity": "activity:ActivityView",
    "reflect": "reflect.view:ReflectView",
}


def view_class(name: str) -> type[View]:
    found: type[View] = resolve_name(f"{__package__}.{TABS[name]}")
    return found
