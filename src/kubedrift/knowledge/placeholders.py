"""Tables of the text that a deploy tool replaces on its way to the cluster: placeholders and SOPS ciphertext."""

from typing import NamedTuple

from kubedrift.knowledge.marks import Mark


class Syntax(NamedTuple):
    """One way to write a placeholder."""

    tool: str
    sign: str  # A manifest without this text has no such placeholder, which is quick to check.
    pattern: str
    needs: Mark | None = None
    unless: Mark | None = None
    in_base64: bool = False  # The tool decodes a Secret's `data` to look for placeholders.
    needs_flux: bool = False  # Only a Flux Kustomization with `postBuild` fills it in.
    read_by_groups: tuple[str, ...] = ()  # The operators of these API groups read the placeholder in the cluster.


_AVP = "argocd-vault-plugin"
_NO_AVP = Mark(_AVP, "avp.kubernetes.io/ignore", "(?i)true")
NO_SUBSTITUTION = Mark("Flux", "kustomize.toolkit.fluxcd.io/substitute", "disabled", "either")
FLUX_SIGN = "${"
# A doubled dollar sign is Flux's way to write a single one, and a default may hold a variable of its own.
FLUX_ESCAPE = "$$"
_FLUX_VARIABLE = r"\$\$|\$\{#?[A-Za-z_]\w*(?:[:=^,#%/](?:[^{}]|\{[^{}]*\})*)?\}"
_VALS_REFERENCE = r"(?:secret)?ref\+[a-z0-9]+://[^\s+]+"

SYNTAXES = (
    Syntax("Flux", FLUX_SIGN, _FLUX_VARIABLE, unless=NO_SUBSTITUTION, needs_flux=True),
    Syntax("Flux", FLUX_ESCAPE, _FLUX_VARIABLE, unless=NO_SUBSTITUTION, needs_flux=True),
    Syntax(_AVP, "<path:", r"<path:[^<>#\n]+#[^<>\n]+>", unless=_NO_AVP, in_base64=True),
    Syntax(_AVP, "avp.kubernetes.io/path", r"<[^<>\n]+>", Mark(_AVP, "avp.kubernetes.io/path"), _NO_AVP, True),
    Syntax("vals", "ref+", rf"(?m){_VALS_REFERENCE}(?:\+|$)", in_base64=True, read_by_groups=("digitalis.io",)),
)

# This annotation lists the fields that kpt fills in from other objects.
KPT_MUTATION = "config.kubernetes.io/apply-time-mutation"

FLUX_NAME, FLUX_NAMESPACE = "kustomize.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/namespace"
FLUX_MANAGER = "kustomize-controller"
FLUX_KUSTOMIZATION = ("kustomize.toolkit.fluxcd.io/v1", "Kustomization")

SOPS_SIGN = "ENC[AES256_GCM,"
# An operator decrypts these kinds in the cluster, so their ciphertext is meant to be applied.
DECRYPTED_IN_CLUSTER = frozenset({("isindir.github.com", "SopsSecret")})
NO_DECRYPTION = Mark("Flux", "kustomize.toolkit.fluxcd.io/decrypt", "(?i)disabled")
# Each pair is a format of SOPS, and a pattern that finds the checksum in an encrypted file of that format.
SOPS_FORMATS = (
    ("dotenv", r"(?m)^sops_mac=ENC\["),
    ("ini", r"(?m)^mac *= *ENC\["),
    ("binary", r'\A\s*\{\s*"data":\s*"ENC\[[^"]*",\s*"sops":'),
    ("json", r'"mac":\s*"ENC\['),
    ("yaml", r"(?m)^ +mac: ENC\["),
)
