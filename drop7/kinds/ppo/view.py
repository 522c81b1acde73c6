"""What a PPO run shows of its own."""

from drop7.protocol.base import OwnProtocol
from drop7.report.view import View


class PpoView(View[OwnProtocol]):
    curves = {"initialScore": "Mean score of training games", **View.curves}
