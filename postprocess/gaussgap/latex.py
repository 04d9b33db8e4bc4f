"""Users' words as ASCII that LaTeX sets without any package."""

# ruff: noqa: RUF001

import re
import unicodedata

from .text import one_line


def _commands(letters: str, names: str, form: str) -> dict[str, str]:
    return {letter: form % name for letter, name in zip(letters, names.split(), strict=True)}


_SIGNS = {
    **{letter: "\\" + letter for letter in "&%$#_{}"},
    # After a row's \\ these would be read as its arguments.
    **{letter: f"{{{letter}}}" for letter in "[]*"},
    **_commands(
        "\\~^<>|",
        "textbackslash textasciitilde textasciicircum textless textgreater textbar",
        r"\%s{}",
    ),
    '"': r'\texttt{"}',
    "`": r"\textasciigrave{}",
    **_commands(
        "ßæÆœŒøØłŁı¡¿", "ss ae AE oe OE o O l L i textexclamdown textquestiondown", r"\%s{}"
    ),
    **_commands("–—‘’“”", "-- --- ` ' `` ''", "{%s}"),
    **_commands(
        "αβγδεϵζηθϑικλμνξπρσςτυφϕχψωΓΔΘΛΞΠΣΥΦΨΩ",
        "alpha beta gamma delta varepsilon epsilon zeta eta theta vartheta iota kappa lambda mu nu "
        "xi pi rho sigma varsigma tau upsilon varphi phi chi psi omega "
        "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega",
        r"$\%s$",
    ),
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο⁄‐", "ABEZHIKMNOPTXo/-", strict=True)),
    **_commands(
        "±∓×÷·⋅•≤≥≠≈≡∼∝≪≫∞∂∇∆∑∏∫√∈⊂∪∩→←↔⇒↦⟨⟩‖ℓℏ†‡",
        "pm mp times div cdot cdot bullet le ge ne approx equiv sim propto ll gg infty partial "
        "nabla Delta sum prod int surd in subset cup cap to gets leftrightarrow Rightarrow mapsto "
        "langle rangle Vert ell hbar dagger ddagger",
        r"$\%s$",
    ),
    **_commands("−°′§", r"- ^\circ ' \mathsection", "$%s$"),
}
_ACCENTS = _commands(
    "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0326\u0327",
    "` ' ^ ~ = u . \" r H v d c c",
    r"\%s",
)
_SCRIPTS = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}


def _letter(letter: str) -> str:
    if letter in _SIGNS or letter.isascii():
        return _SIGNS.get(letter, letter)
    plain = unicodedata.normalize("NFKD", letter)
    if plain == letter:
        return f"{{[}}U+{ord(letter):04X}{{]}}"
    script = _SCRIPTS.get(unicodedata.decomposition(letter).split()[0])
    return f"{script}{{{_letters(plain)}}}" if script else _letters(plain)


def _letters(text: str) -> str:
    parts: list[str] = []
    for letter in text:
        if not unicodedata.combining(letter):
            parts.append(_letter(letter))
        elif parts and letter in _ACCENTS:
            parts[-1] = f"{_ACCENTS[letter]}{{{parts[-1]}}}"
    return "".join(parts)


def for_latex(text: str) -> str:
    """A letter that LaTeX's own fonts lack becomes its code, and such an accent is lost."""
    return "-{}".join(map(_letters, re.split(r"-(?=-)", one_line(text))))
