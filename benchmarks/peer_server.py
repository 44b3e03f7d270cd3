"""A plain FastAPI route that calls eager VGG-16T and stores nothing. Takes its port as the argument."""

import sys

import torch
import uvicorn
from fastapi import FastAPI, UploadFile
from PIL import Image
from torchvision.transforms.functional import to_tensor

from benchmarks.peers import SIDE, eager_network

# Requests run side by side, so further threads for each would only slow the peer.
network = eager_network(threads=1)
app = FastAPI(docs_url=None, redoc_url=None, telemetry={"auto_configure": False})


@app.post("/", status_code=201)
def classify(files: UploadFile) -> list[float]:
    picture = Image.open(files.file).convert("L").resize((SIDE, SIDE))
    with torch.inference_mode():
        return network(to_tensor(picture)[None]).softmax(1)[0].tolist()


if __name__ == "__main__":
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
