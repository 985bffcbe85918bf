"""The hosts that give one Git repository different addresses over SSH and HTTPS."""

# Each row rewrites an address, which is the lower-case `host/path` with any unusual port, to the host's HTTPS form.
SAME_REPOSITORY = (
    (r"(?:ssh\.dev\.azure\.com|vs-ssh\.visualstudio\.com)/v3/([^/]+/[^/]+)/([^/]+)", r"dev.azure.com/\1/_git/\2"),
    (r"([^./]+)\.visualstudio\.com/(?:defaultcollection/)?(.*)", r"dev.azure.com/\1/\2"),
    (r"dev\.azure\.com/([^/]+)/_git/([^/]+)", r"dev.azure.com/\1/\2/_git/\2"),  # It is named like its project.
    (r"(?:ssh|altssh|www)\.(github\.com|gitlab\.com|bitbucket\.org)(?::443)?/(.*)", r"\1/\2"),
    (r"source\.developers\.google\.com:2022/(.*)", r"source.developers.google.com/\1"),
    (r"([^/]+)/scm/([^/]+/[^/]+)", r"\1/\2"),  # Bitbucket Data Center has /scm only over HTTPS.
)
