#!/usr/bin/env bash
# Every check and figure that needs a GPU. The figures go into out/gpu.
#
#   PICTURES  a picture, folder or video for the node and the benchmarks; else simulated pictures
#   DATA      a training set; else a simulated one
#   DEVICE    cpu rehearses it all briefly, with lite alone, into out/gpu-rehearsal
set -eo pipefail
cd "$(dirname "$0")/.."
source .ros/env.sh
set -u

device=${DEVICE:-cuda}
data=${DATA:-simulated}
pictures=()
if [ -n "${PICTURES:-}" ]; then pictures=("${PICTURES/#\~\//$HOME/}"); fi
seeded=$(mktemp -d)
trap 'rm -r "$seeded"' EXIT

if [ "$device" = cpu ]; then
  out=out/gpu-rehearsal precision=float32 seconds=2 rate_hz=12 steps=1
else
  out=out/gpu precision=float16 seconds=10 rate_hz=120 steps=10
fi
mkdir -p "$out"

# Each takes the name of its figures first. The precision is named, so that it cannot step down.
time_model() {
  python -m pansr_core benchmark --device "$device" --precision "$precision" --seconds "$seconds" \
    --json "$out/$1.json" --overwrite "${@:2}" -- "${pictures[@]}"
}
check_node() {
  python scripts/check_node_on_gpu.py --device "$device" --seconds "$seconds" --rate-hz "$rate_hz" \
    --json "$out/node_$1.json" "${@:2}" -- "${pictures[@]}"
}
time_training() {
  python scripts/benchmark_training.py "$2" "$data" "${@:3}" --device "$device" --steps "$steps" |
    tee "$out/training_$1.txt"
}

if [ "$device" != cpu ]; then
  python -c 'import torch; print(torch.cuda.get_device_name(), "with torch", torch.__version__)' |
    tee "$out/machine.txt"
fi
time_model lite --model lite
check_node lite --model lite --compare
python scripts/benchmark_merge.py "$device" | tee "$out/merge.txt"
time_training finetune_lite finetune_lite
if [ "$device" = cpu ]; then exit; fi

python -m pytest -q test/kernels test/model -k 'cuda or triton or half'
for model in resnet50 swin_l; do
  python test/helpers/seeded.py "$model" "$seeded/$model.safetensors"
  # Seeded weights make near-ties of every label, so the tests above check these two instead.
  time_model "$model" --model "$seeded/$model.safetensors" --no-check
done
check_node resnet50 --model "$seeded/resnet50.safetensors"
time_training lars_r50 lars_r50 batch_size=2 checkpoint_activations=false
time_training lars_r50_checkpointed lars_r50 batch_size=2
