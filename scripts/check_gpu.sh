#!/usr/bin/env bash
# Every check and figure that needs a GPU. The figures go into out/gpu.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-.venv/bin/python} seeded=$(mktemp -d)
trap 'rm -r "$seeded"' EXIT
mkdir -p out/gpu

"$python" -c 'import torch; print(torch.cuda.get_device_name(), "with torch", torch.__version__)'
"$python" -m pytest -q test/kernels test/model -k 'cuda or triton or half'
"$python" -m pansr_core benchmark --device cuda --model lite --json out/gpu/lite.json
for model in resnet50 swin_l; do
  "$python" test/helpers/seeded.py $model "$seeded/$model.safetensors"
  # Seeded weights make near-ties of every label, so the tests above check these two instead.
  "$python" -m pansr_core benchmark --device cuda --model "$seeded/$model.safetensors" --no-check --json out/gpu/$model.json
done
"$python" scripts/benchmark_merge.py cuda | tee out/gpu/merge.txt
if [ -n "${DATA:-}" ]; then "$python" scripts/benchmark_training.py lars_r50 "$DATA" | tee out/gpu/training.txt; fi
