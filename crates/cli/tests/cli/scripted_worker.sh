# Speaks the worker protocol with no clock. script.sh may replace any of these functions, and sees
# $variant and $n.
on_setup() { :; }
counters() { echo '"ops": {"total": '"${n:-1}"'}'; }
answer() { echo same; }
timed_answer() { answer; }
nanoseconds() { echo $((${n:-1} * 1000000)); }
. ./script.sh

field() { printf '%s' "$request" | sed -n 's/.*"'"$1"'":\("\([^"]*\)"\|\[\([^]]*\)]\|\([0-9]*\)\).*/\2\3\4/p'; }
reply() { printf '%s\n' "$1" >&3; }

while read -r request <&3; do
  case $request in
  *'"op":"describe"'*) reply '{"reply": "described", "protocol": 1}' ;;
  *'"op":"setup"'*)
    variant=$(field variant) n=$(field n)
    on_setup
    reply '{"reply": "ready", "inputs": 1}'
    ;;
  *'"op":"count"'*)
    reply '{"reply": "begin"}' && read -r _ <&3
    reply '{"reply": "end"}' && read -r _ <&3
    reply '{"reply": "counted", "counters": {'"$(counters)"'}, "answer": {"text": "'"$(answer)"'"}}'
    ;;
  *'"op":"time"'*)
    samples=$(field inputs | sed "s/[0-9][0-9]*/$(nanoseconds)/g")
    reply '{"reply": "timed", "samples_ns": ['"$samples"'], "answer": {"text": "'"$(timed_answer)"'"}}'
    ;;
  esac
done
