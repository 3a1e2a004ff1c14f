- op: box_coder
  doc: Encodes boxes as offsets of centre and size from prior boxes, or decodes them.
  args: >
    (Tensor prior_box, Tensor prior_box_var, Tensor target_box,
    str code_type = "encode_center_size", bool box_normalized = true, int axis = 0,
    float[] variance = {})
  output: Tensor(output_box)
  optional: prior_box_var
  kernel: {dtypes: "float32, float64"}

- op: yolo_box
  doc: Decodes a YOLOv3 head into boxes and class scores, which are 0 below a confidence.
  args: >
    (Tensor x, Tensor img_size, int[] anchors = {}, int class_num = 1, float conf_thresh = 0.01,
    int downsample_ratio = 32, bool clip_bbox = true, float scale_x_y = 1.0, bool iou_aware = false,
    float iou_aware_factor = 0.5)
  output: Tensor(boxes), Tensor(scores)
  kernel: {data_type: x, dtypes: "float32, float64"}

- op: prior_box
  doc: SSD's prior boxes for each cell of a feature map, and their variances.
  args: >
    (Tensor input, Tensor image, float[] min_sizes, float[] max_sizes = {},
    float[] aspect_ratios = {}, float[] variances = {}, bool flip = true, bool clip = true,
    float step_w = 0.0, float step_h = 0.0, float offset = 0.5,
    bool min_max_aspect_ratios_order = false)
  output: Tensor(out), Tensor(var)
  kernel: {data_type: input, dtypes: "float32, float64"}
  legacy: {out: Boxes, var: Variances}
