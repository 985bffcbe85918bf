"""What a write does to a Service's addresses and ports: the server carries them over, or drops them with the type."""

from collections.abc import Callable, Iterator

from kubedrift.objects import Object


def _has_address(spec: Object) -> bool:
    return spec.get("type") != "ExternalName"


def _has_node_ports(spec: Object) -> bool:
    return spec.get("type") in ("NodePort", "LoadBalancer")


def _is_load_balancer(spec: Object) -> bool:
    return spec.get("type") == "LoadBalancer"


def _is_reachable_from_outside(spec: Object) -> bool:
    return _has_node_ports(spec) or (spec.get("type") == "ClusterIP" and "externalIPs" in spec)


def _has_health_check(spec: Object) -> bool:
    return _is_load_balancer(spec) and spec.get("externalTrafficPolicy") == "Local"


_NEEDED_WHILE: dict[str, Callable[[Object], bool]] = {
    "clusterIP": _has_address,
    "clusterIPs": _has_address,
    "ipFamilies": _has_address,
    "ipFamilyPolicy": _has_address,
    "healthCheckNodePort": _has_health_check,
    "allocateLoadBalancerNodePorts": _is_load_balancer,
    "loadBalancerClass": _is_load_balancer,
    "externalTrafficPolicy": _is_reachable_from_outside,
}
_CARRIED_OVER = ("clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy", "healthCheckNodePort")


def write_service(service: Object, live: Object | None) -> None:
    spec = service.setdefault("spec", {})
    if live is not None:
        _update(spec, live.get("spec") or {})
    if not _has_address(spec):
        if spec.get("internalTrafficPolicy") in ("Cluster", "Local"):
            del spec["internalTrafficPolicy"]
        return
    if "clusterIP" in spec:
        spec.setdefault("clusterIPs", [spec["clusterIP"]])
    unmanaged = spec.get("clusterIP") == "None" and "selector" not in spec
    spec.setdefault("ipFamilyPolicy", "RequireDualStack" if unmanaged else "SingleStack")


def service_doubts(service: Object, live: Object | None) -> Iterator[str]:
    spec, old = service["spec"], (live or {}).get("spec") or {}
    if _has_node_ports(spec) and not _both_allocate(spec, old):
        before = _node_ports(old)
        if any("nodePort" not in port and port.get("name") in before for port in spec.get("ports", ())):
            yield "spec.ports: only older servers keep a node port that they would not allocate"


def _both_allocate(spec: Object, old: Object) -> bool:
    return all(each.get("allocateLoadBalancerNodePorts", True) for each in (spec, old))


def _node_ports(spec: Object) -> dict[str | None, int]:
    return {port.get("name"): port["nodePort"] for port in spec.get("ports") or () if "nodePort" in port}


def _update(spec: Object, old: Object) -> None:
    for field, needed in _NEEDED_WHILE.items():
        if field not in old or not needed(old):
            continue
        if not needed(spec):
            if spec.get(field) == old[field]:
                del spec[field]
        elif field in _CARRIED_OVER and field not in spec:
            spec[field] = list(old[field]) if isinstance(old[field], list) else old[field]
    if (
        "clusterIP" in spec
        and spec["clusterIP"] != old.get("clusterIP")
        and spec.get("clusterIPs") == old.get("clusterIPs")
    ):
        spec["clusterIPs"] = [spec["clusterIP"]]
    _update_families(spec, old)
    if _has_node_ports(old):
        _update_node_ports(spec, old)


def _update_families(spec: Object, old: Object) -> None:
    for field in ("clusterIPs", "ipFamilies"):
        stated, before = spec.get(field), old.get(field)
        if not stated or not before:
            continue
        if spec.get("ipFamilyPolicy") == "SingleStack":
            if stated == before:
                spec[field] = stated[:1]
        elif field == "ipFamilies" and stated == before[:1]:
            spec[field] = list(before)


def _update_node_ports(spec: Object, old: Object) -> None:
    ports = spec.get("ports", ())
    before = _node_ports(old)
    stated = {port["nodePort"] for port in ports if "nodePort" in port}
    if not _has_node_ports(spec):
        if stated <= set(before.values()):
            for port in ports:
                port.pop("nodePort", None)
    elif _both_allocate(spec, old):
        for port in ports:
            number = before.get(port.get("name"))
            if number is not None and number not in stated:
                port.setdefault("nodePort", number)
