"""The recipe `cnn-vgg`: a five-layer CNN and a frozen VGG-19 with a new head, whose probabilities are averaged."""

from functools import partial

from torch.optim import Adam, RMSprop

from isthmus.models.networks.pretrained import load_pretrained
from isthmus.models.networks.vgg import FiveLayerCnn, Vgg19
from isthmus.models.tasks.classifier.opinion import GLAND_PATTERN
from isthmus.models.training.dataset import Dataset
from isthmus.models.training.loop import Plan
from isthmus.models.training.recipe import Draft
from isthmus.models.training.recipes.classifiers.augmentation import shift_shear_zoom
from isthmus.models.training.recipes.classifiers.lesson import Settings, plan_lesson
from isthmus.models.training.run import Run

CNN, VGG = "five-layer-cnn", "vgg19"
CNN_SHARE_OF_TIME = 0.35


def train(dataset: Dataset, run: Run) -> Draft:
    settings = run.settings_as(Settings)
    settings.require_full_width(run)
    lesson = plan_lesson(dataset, run, settings, GLAND_PATTERN)
    cnn, vgg = (build(len(lesson.question.classes), settings.size, settings.width) for build in (FiveLayerCnn, Vgg19))
    load_pretrained(vgg.base, "vgg19.tv_in1k", run.initial_weights)
    vgg.base.requires_grad_(run.initial_weights == "random")  # Random filters are not worth freezing.

    examples, rate = lesson.read_examples(), settings.learning_rate
    plan = partial(Plan, steps=settings.steps_for(len(examples)), schedule=lambda _: 1.0, average_weights=False)
    rmsprop = plan(optimiser=partial(RMSprop, lr=rate, alpha=0.9, eps=1e-7))  # As in Keras.
    lesson.fit(CNN, cnn, examples, shift_shear_zoom, rmsprop, run.share(CNN_SHARE_OF_TIME))
    lesson.fit(VGG, vgg, examples, shift_shear_zoom, plan(optimiser=partial(Adam, lr=rate, fused=True)), run)
    return lesson.draft(
        networks={CNN: lesson.trained(cnn, CNN), VGG: lesson.trained(vgg, VGG)},
        members={CNN: "A small network, trained from the start", VGG: "A new head on the features of VGG-19"},
    )
