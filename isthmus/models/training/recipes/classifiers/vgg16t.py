"""The recipe `vgg16t`: VGG-16 with batch norm and dropout, on a square crop of the nodule."""

from functools import partial

from torch.optim import Adam

from isthmus.models.networks.pretrained import load_pretrained
from isthmus.models.networks.vgg import Vgg16T
from isthmus.models.tasks.classifier.opinion import SUBTYPE
from isthmus.models.training.dataset import Dataset
from isthmus.models.training.loop import Plan
from isthmus.models.training.recipe import Draft
from isthmus.models.training.recipes.classifiers.augmentation import turn_mirror_svd
from isthmus.models.training.recipes.classifiers.lesson import Settings, plan_lesson
from isthmus.models.training.run import Run

VGG = "vgg16t"


def train(dataset: Dataset, run: Run) -> Draft:
    settings = run.settings_as(Settings)
    settings.require_full_width(run)
    # Subtype is the other question that is asked of one nodule.
    lesson = plan_lesson(dataset, run, settings, SUBTYPE, close_up=True)
    vgg = Vgg16T(len(lesson.question.classes), settings.size, settings.width)
    load_pretrained(vgg.base, "vgg16_bn.tv_in1k", run.initial_weights)

    examples = lesson.read_examples()
    adam = partial(Adam, lr=settings.learning_rate, fused=True)
    plan = Plan(steps=settings.steps_for(len(examples)), optimiser=adam, average_weights=False)
    lesson.fit(VGG, vgg, examples, turn_mirror_svd, plan, run)
    return lesson.draft({VGG: lesson.trained(vgg, VGG)}, {VGG: "VGG-16 with batch norm and dropout"})
