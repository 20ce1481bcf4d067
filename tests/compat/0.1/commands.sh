#!/bin/sh
# Command lines written against release 0.1, with every command and flag.
# Run it with shapwise on the PATH, in a folder where it may write.
set -eu
root=$(dirname "$0")/../../..
ln -s "$root/tests/fixtures/checkpoints/bert" "$root/tests/fixtures/checkpoints/bert-lm" \
    "$root/tests/compat/stored" "$root/examples/corpus.txt" .
bagged=stored/forest-1-bagged.safetensors boosted=stored/forest-1-boosted.safetensors
plot="plot is fun but confusing"

# gives TEXT WORDS...: the command succeeds, and its output holds TEXT.
gives() {
    wanted=$1 && shift
    shapwise "$@" >out
    grep -qF -- "$wanted" out
}

# ends STATUS WORDS...
ends() {
    wanted=$1 status=0 && shift
    shapwise "$@" >out || status=$?
    [ "$status" = "$wanted" ]
}

gives "shapwise " --version
gives "explain" --help
gives "--budget" explain -h
gives "--epochs" help train
gives ".TH SHAPWISE" --manual
gives "complete " --completion
gives '"threads": 3' info --threads 3
gives '"model": "mine"' info --model bert --model-name mine
gives '"labels": ["no", "yes"]' info --explainer stored/explainer-1.safetensors
ends 2 explain --model bert
ends 1 info --model acme/uncached --revision v1
ends 1 info --model absent.json --iterations all

# Texts.
gives '"outputs": {"negative": ' predict --model bert --text "$plot" --precision f32
gives '"precision": "int8"' explain --model bert --text "$plot" --precision int8
gives '"precision": "bf16"' explain --model bert --text "$plot" --precision bf16
gives '"truncated_at": 11' predict --model bert --text "$plot" --max-length 5 --activation sigmoid
gives '"name": "cast", "start": 4, "end": 8, "side": 1' \
    explain --model bert --text "$plot" --text-pair "the cast" --unit word --quiet
gives '"output": "neutral", "scale": "log-odds"' \
    explain --model bert --text="$plot" --target neutral --target positive --scale log-odds
gives '"level": 0.9' explain --model bert --text "$plot $plot" --estimator permutation \
    --budget 200 --tolerance 0.01 --interval sampling --level 0.9 --seed 3
gives '"baseline": "random"' explain --model bert --text "$plot" --baseline random \
    --corpus corpus.txt --samples 4 --reweight greedy --candidates 3
gives '"baseline": "conditional"' explain --model bert --text "plot is fun" \
    --baseline conditional --language-model bert-lm --samples 2
gives '"pairs": [{"from": ' interactions --model bert --text "$plot" --index asymmetric --top-pairs 2
gives '"kind": "diagnosis"' diagnose --model bert --text "$plot" --baseline mask
gives "confusing" explain --model bert --text "$plot" --format pretty --color --width 60
gives "confusing" explain --model bert --text "$plot" --format pretty --no-color

printf 'id\tq\ta\n1\tplot is fun\tthe cast\n' >pairs.dat
gives '"keep": {"id": "1"}' explain --model bert --input - --input-format tsv --text-column q \
    --pair-column a --keep id <pairs.dat

shapwise explain --model bert --text "$plot" --output pad.jsonl
shapwise explain --model bert --text "$plot" --baseline delete --output delete.jsonl
echo '{"text": "'"$plot"'", "words": ["plot", "is", "fun", "but", "confusing"],' \
    '"scores": [0, 1, 4, 2, 3]}' >ratings.jsonl
gives '"file": "delete.jsonl"' evaluate --model bert --input pad.jsonl delete.jsonl --top 20,40 \
    --remove mask,random --corpus corpus.txt --samples 2 --seed 1 --no-ceiling
gives '"sufficiency": ' evaluate --model bert --input pad.jsonl --per-row --reference ratings.jsonl
shapwise report --input pad.jsonl delete.jsonl --output page.html
grep -qi "<!doctype html" page.html
gives "output,scale,feature,rows,count,mean," report --input pad.jsonl --summary --format csv

# Tables.
gives '"name": "job", "data": "nurse", "code": 1' explain --model $boosted --input stored/rows.csv
gives "index,id,output,prediction,base,scale,additive,feature,data,value,se,low,high," \
    explain --model $bagged --input stored/rows.csv --keep id --format csv --target all
gives '"kind": "summary"' explain --model $bagged --input stored/rows.csv --summary
gives '"kind": "ensemble"' explain --model $boosted --model $boosted --input stored/rows.csv
gives '"kind": "bounds"' explain --model $bagged --input stored/rows.csv \
    --background stored/rows.csv --interval bounds --prediction-interval range
echo '{"money": ["age", "débit"]}' >groups.json
gives '"name": "money"' interactions --model $boosted --input stored/rows.csv --groups groups.json
printf 'age;débit\n1,5;unknown\n' >german.csv
gives '"data": 1.5' explain --model $bagged --input german.csv --decimal comma --missing unknown \
    --encoding utf-8
printf 'age,débit\n1,2\n3\n' >torn.csv
ends 1 predict --model $bagged --input torn.csv
grep -qF '{"index": 1, "error": ' out

shapwise explain --model $bagged --input stored/rows.csv --output rows.jsonl
head -n 1 rows.jsonl >resumed.jsonl
shapwise explain --model $bagged --input stored/rows.csv --output resumed.jsonl --resume
cmp rows.jsonl resumed.jsonl

(echo age,débit && seq 100 | sed 's/.*/0.&,-0.&/') >training.csv
gives '"surrogate_r2"' train --model $bagged --input training.csv --output trained.safetensors \
    --preset default --epochs 1 --batch-size 32 --learning-rate 0.01 --level 0.9 --resume
gives '"explains": "surrogate"' explain --explainer trained.safetensors --model $bagged \
    --input stored/rows.csv
