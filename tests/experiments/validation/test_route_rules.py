from cells import mean_measures
from tolman_experiments.validation.route_rules import RouteList


def test_a_list_of_routes_suffices_only_where_all_three_were_rewarded():
    assert mean_measures(RouteList, "t2_detour", "aliased_grid", 4, "classic")["score"] == 1
    assert mean_measures(RouteList, "t2_detour", "aliased_grid", 6)["score"] < 0.3
