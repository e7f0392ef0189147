"""A result as HTML, for Jupyter and its kin. Every piece of text is escaped, since file names are users' own."""

import base64
import io
from html import escape

from tumordet.core.errors import InputError
from tumordet.inference.result import Result

# Notebooks typeset whatever stands between dollar signs, unless it has these classes.
NO_MATHS = "tex2jax_ignore mathjax_ignore"


def result_html(result: Result) -> str:
    """What the command prints, above the picture."""
    first, *rest = (escape(line.strip()) for line in str(result).splitlines())
    lines = "<br>".join([f"<strong>{first}</strong>", *rest])
    return f'<div class="{NO_MATHS}"><p>{lines}</p>{_picture(result)}</div>'


def _picture(result: Result) -> str:
    if result.error:
        return ""
    try:
        picture = result.picture()
    except InputError as error:
        return f"<p>{escape(str(error))}</p>"
    picture.save(content := io.BytesIO(), "JPEG", quality=90, subsampling=0)  # a notebook stores all that it shows
    source = f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}"
    return f'<img src="{source}" alt="The scan, with what was found outlined" style="max-width: min(100%, 48em)">'
