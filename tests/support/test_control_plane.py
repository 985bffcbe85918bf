import os
from pathlib import Path

from tests.support.programs import USER_ENVIRONMENT


def test_the_users_settings_are_out_of_reach():
    assert str(Path.home()) != USER_ENVIRONMENT.get("HOME")
    assert not Path(os.environ["KUBECONFIG"]).exists()


def test_each_user_has_only_their_own_rights(control_plane, namespace, kubectl):
    def may(user, verb):
        kubeconfig = control_plane.kubeconfig_for(user, namespace)
        return kubectl("--kubeconfig", kubeconfig, "auth", "can-i", verb, "secrets", check=False).strip()

    assert [may("admin", "update"), may("viewer", "list"), may("viewer", "update")] == ["yes", "yes", "no"]
    assert may("newcomer", "list") == "no"
    kubectl("create", "rolebinding", "newcomer", "--clusterrole=read-all", "--user=newcomer")
    assert may("newcomer", "list") == "yes"
