"""Everything that talks to an API server.

`endpoint` finds the server and the user in the kubeconfig. `live` is the cluster as the rest of the program sees it.
Its requests go through `client`, which logs in and retries, and then through `transport`, which makes one attempt.
"""
