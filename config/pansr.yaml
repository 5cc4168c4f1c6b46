# Every parameter of the node, at its default. Copy this file and pass it as params_file.
/**/pansr:
  ros__parameters:
    # auto, lite, lars-r50, lars-swin-l, a Hugging Face id, a file or a folder.
    # auto is lars-r50 on a GPU and lite otherwise.
    model: auto
    # auto, cpu, cuda or cuda:N; for ONNX models also tensorrt.
    device: auto
    # auto (float16 on a GPU), float16, float32, or plain (float32, untuned).
    precision: auto
    # The short side of the network's input, 64 to 2160; 0 is the model's own.
    short_side: 0
    # raw reads the image topic, compressed its /compressed topic.
    image_transport: raw
    # Less confident obstacles are dropped, 0 to 1; -1 is the model's own.
    min_confidence: -1.0
    # The most frames to process each second; 0 is no limit.
    max_rate_hz: 0.0
    # Configure and activate without a lifecycle manager.
    autostart: true
