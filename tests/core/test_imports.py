import grimp
import networkx


def test_no_module_imports_itself_by_any_route():
    graph = grimp.build_graph("engine", "hindsight_tui", exclude_type_checking_imports=True, cache_dir=None)
    edges = [(module, used) for module in graph.modules for used in graph.find_modules_directly_imported_by(module)]
    assert edges and list(networkx.simple_cycles(networkx.DiGraph(edges))) == []
