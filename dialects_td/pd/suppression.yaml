- op: nms
  doc: The positions of the boxes, best first, that overlap no earlier survivor beyond the threshold.
  args: (Tensor x, float threshold = 1.0f)
  kernel: {dtypes: "float32, float64"}
  legacy: {x: Boxes, threshold: iou_threshold, out: KeepBoxesIdxs}

- op: multiclass_nms3
  doc: >
    Greedy suppression in each class of each image. Gives rows of label, score and box, where each
    came from, and each image's number of rows. Scores are [images, classes, boxes], or else
    [boxes, classes] with rois_num. A box has 4 coordinates or, with scores of rank 3, is a polygon
    of 8, 16, 24 or 32, whose sides do not cross.
  args: >
    (Tensor bboxes, Tensor scores, Tensor rois_num, float score_threshold, int nms_top_k,
    int keep_top_k, float nms_threshold = 0.3, bool normalized = true, float nms_eta = 1.0,
    int background_label = 0)
  output: Tensor(out), Tensor(index), Tensor(nms_rois_num)
  optional: rois_num
  traits: ForwardOnlyTrait
  kernel: {data_type: scores, dtypes: "float32, float64"}
  legacy: {op: multiclass_nms3 > multiclass_nms2 > multiclass_nms}

- op: matrix_nms
  doc: Lowers each score by the box's overlap with better ones. The results are multiclass_nms3's.
  args: >
    (Tensor bboxes, Tensor scores, float score_threshold, int nms_top_k, int keep_top_k,
    float post_threshold = 0.0, bool use_gaussian = false, float gaussian_sigma = 2.0,
    int background_label = 0, bool normalized = true)
  output: Tensor(out), Tensor(index), Tensor(roisnum)
  traits: ForwardOnlyTrait
  kernel: {dtypes: "float32, float64"}
