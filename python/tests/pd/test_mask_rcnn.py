"""A small Mask R-CNN, in which sizes that depend on data pass through every stage."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.vision import ops

import pir

CHANNELS, CLASSES, STRIDES = 8, 3, (4, 8)


class MaskRcnn(nn.Layer):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2D(3, CHANNELS, 4, 4)
        self.rpn = nn.Conv2D(CHANNELS, 5, 1)  # a score and four deltas
        self.box_head = nn.Linear(CHANNELS * 4, CLASSES * 5)
        self.mask_head = nn.Conv2DTranspose(CHANNELS, 1, 2, 2)

    def propose(self, pyramid, size):
        """One image at a time, as PaddleDetection does, in a loop that fills tensor arrays."""
        boxes, counts = [], []
        heads = [self.rpn(level) for level in pyramid]
        for image in range(paddle.shape(size)[0]):
            levels = [
                proposals(head[image : image + 1], size[image : image + 1], STRIDES[i])
                for i, head in enumerate(heads)
            ]
            found, scores = (paddle.concat([level[i] for level in levels]) for i in range(2))
            if paddle.shape(scores)[0] > 12:
                found = paddle.gather(found, paddle.topk(scores.flatten(), 12)[1])
            boxes.append(found)
            counts.append(paddle.shape(found)[:1].astype("int32"))
        return paddle.concat(boxes), paddle.concat(counts)

    def forward(self, images, size):
        fine = F.relu(self.stem(images))
        pyramid = fine, F.max_pool2d(fine, 2)
        rois, counts = self.propose(pyramid, size)
        head = self.box_head(pooled(pyramid, rois, counts).flatten(1)).reshape([-1, CLASSES, 5])
        found, _, counts = paddle._C_ops.multiclass_nms3(
            rois[:, None] + head[:, :, 1:], F.softmax(head[:, :, 0]), counts,
            0.3, -1, 5, 0.4, False, 1.0, -1,
        )  # fmt: skip
        return found, counts, F.sigmoid(self.mask_head(pooled(pyramid, found[:, 2:], counts)))


def proposals(head, size, stride):
    y, x = paddle.meshgrid(*(paddle.arange(paddle.shape(head)[a], dtype="float32") for a in (2, 3)))
    anchors = paddle.stack([x - 1, y - 1, x + 2, y + 2], -1).unsqueeze(2) * stride
    scores, deltas, variances = head[:, :1], head[:, 1:], paddle.full_like(anchors, 0.2)
    return ops.generate_proposals(
        scores, deltas, size, anchors, variances, 20, 9, 0.5, 2.0, return_rois_num=True
    )


def pooled(pyramid, rois, counts):
    levels, restore, counts = ops.distribute_fpn_proposals(rois, 2, 3, 3, 16, rois_num=counts)
    features = [
        ops.roi_align(pyramid[i], levels[i], counts[i], 2, 1 / stride)
        for i, stride in enumerate(STRIDES)
    ]
    return paddle.gather(paddle.concat(features), restore)


def test_answers_as_paddle(real_paddle):
    rng, network = np.random.default_rng(0), MaskRcnn()
    for weight in network.parameters():
        weight.set_value(rng.normal(0, 0.2, weight.shape).astype(np.float32))
    specs = ([None, 3, None, None], "float32", "images"), ([None, 2], "float32", "size")
    path = real_paddle.export(network, *specs)
    model = pir.compile(pir.load(path))
    # In the last, the coarse level of the pyramid gets no box.
    for batch, *size in [(1, 32, 48), (3, 40, 24), (1, 8, 16)]:
        inputs = rng.normal(size=(batch, 3, *size)).astype(np.float32), np.float32([size] * batch)
        expected = real_paddle.run(path, *inputs)
        assert expected[1].min() > 1
        for have, want in zip(model(*inputs), expected, strict=True):
            np.testing.assert_allclose(have, want, rtol=1e-4, atol=1e-4, strict=True)
