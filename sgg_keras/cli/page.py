"""The demo's Gradio page."""

import tempfile
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from sgg_keras.errors import InputError
from sgg_keras.inference.predictor import Predictor
from sgg_keras.memory.memory import Memory
from sgg_keras.pictures.opening import SUFFIXES

_OVERVIEW = "What do you see?"
# Screen readers speak a change only within an element that outlasts it, and Gradio replaces all inside.
_SPEAKING = """
const timer = setInterval(() => {
    const answer = document.getElementById("answer");
    if (answer) {
        answer.setAttribute("role", "status");
        answer.setAttribute("aria-label", "Answer");
        clearInterval(timer);
    }
}, 100);
"""
_STYLE = "#answer p { font-size: 1.3rem; } button:focus-visible { outline: 3px solid #1a56db !important; }"


def serve(predictor: Predictor, folder: Path, port: int | None) -> None:
    """Until it is interrupted. Each setting is given, since Gradio would take others from the environment."""
    page = _page(predictor, folder)
    try:
        page.launch(
            server_name="127.0.0.1",
            server_port=port,
            share=False,
            quiet=True,
            prevent_thread_lock=True,
            ssr_mode=False,
            mcp_server=False,
            run_history=False,
            enable_monitoring=False,
            footer_links=[],
            height=900,
            css=_STYLE,
            head=f"<script>{_SPEAKING}</script>",
        )
        print(f"The page is at {page.local_url} until you press Ctrl+C.", flush=True)
        page.block_thread()
    finally:
        page.close(verbose=False)


def _page(predictor: Predictor, folder: Path) -> gr.Blocks:
    def show(path: str | None) -> Iterator[tuple[Any, ...]]:
        """Yields the picture or video, the drawing, the drawn video and the answer."""
        if path is None:
            return
        hidden = gr.update(value=None, visible=False)
        yield None, hidden, hidden, _said("Looking…")
        try:
            if path.lower().endswith(SUFFIXES):
                text, drawing = predictor.ask(path, _OVERVIEW).text, predictor.predict(path).draw()
                shown = gr.update(value=drawing, visible=True, alt_text=f"The scene graph. {text}")
                yield Path(path), shown, hidden, _said(text)
                return
            own = Path(tempfile.mkdtemp(dir=folder))
            with Memory(own / "video.memory", predictor) as memory:
                memory.watch(path, draw=own / "graph.mp4")
                text = f"{memory.ask(_OVERVIEW).text} {memory.ask('What has moved?').text}"
            yield memory.path, hidden, gr.update(value=own / "graph.mp4", visible=True), _said(text)
        except InputError as error:
            yield None, hidden, hidden, _said(str(error).replace(path, Path(path).name))

    def ask(given: Path | None, question: str) -> str:
        if given is None:
            return _said("Give me a photo or a video first.")
        try:
            if given.suffix != ".memory":
                return _said(predictor.ask(given, question).text)
            with Memory(given, predictor) as memory:
                return _said(memory.ask(question).text)
        except InputError as error:
            return _said(str(error))

    with gr.Blocks(title="sgg-keras", analytics_enabled=False) as page:
        gr.Markdown(
            "# What is where?\nGive a photo or a video, and ask. It stays on the machine that runs this."
        )
        given = gr.State()
        upload = gr.UploadButton("Choose a photo or a video", variant="primary")
        with gr.Accordion("Or take a photo with the webcam", open=False):
            webcam = gr.Image(
                label="Webcam",
                sources=["webcam"],
                type="filepath",
                format="png",
                webcam_options=gr.WebcamOptions(mirror=False),
                buttons=[],
            )
        with gr.Row(equal_height=True):
            question = gr.Textbox(label="Question", placeholder="Where is the cup?", max_lines=1, scale=5)
            button = gr.Button("Ask")
        answer = gr.HTML(_said("Nothing has been given yet."), elem_id="answer")
        drawing = gr.Image(
            label="Scene graph", format="png", interactive=False, visible=False, buttons=["download"]
        )
        film = gr.Video(
            label="The video with its scene graph", interactive=False, visible=False, buttons=["download"]
        )
        private: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}
        for event, source in ((upload.upload, upload), (webcam.change, webcam)):
            event(show, source, [given, drawing, film, answer], **private)
        gr.on([question.submit, button.click], ask, [given, question], answer, **private)
    return page


def _said(text: str) -> str:
    return f"<p>{escape(text)}</p>"
