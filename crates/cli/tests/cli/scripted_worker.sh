# Speaks the worker protocol with no clock. script.sh may replace any of these functions. They see:
#   $variant, $n  the cell
#   $counting     true in a process that counts, false in one that times
#   $input        the input that is being counted, timed or proved
#   $sample       how many samples this process gave before this one, discarded ones included
#   $batch        how many operations the sample stands for
#   $block        in on_time, the inputs of the whole request, as in 0,1,2
on_setup() { :; }
on_time() { :; }
inputs() { echo 1; }
counters() { echo '"ops": {"total": '"${n:-1}"'}'; }
answer() { echo same; }
timed_answer() { answer; }
nanoseconds() { echo $((${n:-1} * 1000000)); }
# One line for each sample, as in {"parse": 10}, or nothing.
stages() { :; }
prepared() { echo false; }

# For on_setup. Sets $process to the number of earlier processes that timed this cell, which is the
# round. It leaves a file in the lane's folder, so only the scripts that need it call it.
number_process() {
  process=0
  [ "$counting" = true ] && return
  [ -e "processes-$variant$n" ] && read -r process <"processes-$variant$n"
  echo $((process + 1)) >"processes-$variant$n"
}
. ./script.sh

field() { printf '%s' "$request" | sed -n 's/.*"'"$1"'":\("\([^"]*\)"\|\[\([^]]*\)]\|\([0-9a-z]*\)\).*/\2\3\4/p'; }
reply() { printf '%s\n' "$1" >&3; }

# Calls the function $1 for each sample of the block, and joins the lines that it prints.
each_sample() {
  for input in $block_inputs; do
    "$1"
    sample=$((sample + 1))
  done | paste -s -d , -
}

sample=0
while read -r request <&3; do
  case $request in
  *'"op":"describe"'*) reply '{"reply": "described", "protocol": 1}' ;;
  *'"op":"setup"'*)
    variant=$(field variant) n=$(field n) counting=$(field counting)
    on_setup
    reply '{"reply": "ready", "inputs": '"$(inputs)"'}'
    ;;
  *'"op":"count"'*)
    input=$(field input)
    reply '{"reply": "begin"}' && read -r _ <&3
    reply '{"reply": "end"}' && read -r _ <&3
    reply '{"reply": "counted", "counters": {'"$(counters)"'}, "answer": {"text": "'"$(answer)"'"}}'
    ;;
  *'"op":"time"'*)
    block=$(field inputs) batch=$(field batch)
    block_inputs=$(IFS=, && echo $block)
    on_time
    timed='"samples_ns": ['"$(each_sample nanoseconds)"'], "stages": ['"$(each_sample stages)"']'
    # This leaves $input at the block's last, whose answer is the one to prove.
    for input in $block_inputs; do sample=$((sample + 1)); done
    case $request in
    *'"prove":true'*) timed=$timed', "answer": {"text": "'"$(timed_answer)"'"}' ;;
    esac
    reply '{"reply": "timed", "prepared": '"$(prepared)"', '"$timed"'}'
    ;;
  esac
done
