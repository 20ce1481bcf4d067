/* The table of commands. */
#include "run.h"

enum {
    MODEL = 1 << FLAG_MODEL,
    EXPLAINER = 1 << FLAG_EXPLAINER,
    INPUT = 1 << FLAG_INPUT,
    ROWS = INPUT | 1 << FLAG_TEXT | 1 << FLAG_TEXT_PAIR | 1 << FLAG_RESUME,
    OUTPUT = 1 << FLAG_OUTPUT | 1 << FLAG_QUIET,
    LOAD_WRITE = SHAPWISE_FOR_LOAD | SHAPWISE_FOR_WRITE,
    STREAM = LOAD_WRITE | SHAPWISE_FOR_READ
};

#define ROWS_USAGE "--model MODEL (--text TEXT [--text-pair TEXT] | --input FILE)"
#define SENTIMENT "--model distilbert/distilbert-base-uncased-finetuned-sst-2-english"
#define PLOT "--text \"plot is fun but confusing\""

static const command commands[] = {
    {"explain", "Give each word or column its Shapley value, with an interval", ROWS_USAGE,
     SENTIMENT " " PLOT, MODEL | EXPLAINER | ROWS | OUTPUT, STREAM | SHAPWISE_FOR_EXPLAIN, false,
     run_explain},
    {"predict", "Give the model's outputs", ROWS_USAGE, "--model model.json --input rows.csv",
     MODEL | EXPLAINER | ROWS | OUTPUT, STREAM | SHAPWISE_FOR_PREDICT, false, run_predict},
    {"interactions", "Find the pairs of words or columns that act together", ROWS_USAGE,
     SENTIMENT " " PLOT " --index asymmetric", MODEL | EXPLAINER | ROWS | OUTPUT,
     STREAM | SHAPWISE_FOR_INTERACTIONS, false, run_interactions},
    {"diagnose", "Show which stand-ins for absent words distort an explanation", ROWS_USAGE,
     SENTIMENT " " PLOT " --baseline random --corpus reviews.txt", MODEL | ROWS | OUTPUT,
     STREAM | SHAPWISE_FOR_DIAGNOSE, false, run_diagnose},
    {"evaluate", "Measure how faithful explanations of texts are",
     "--model MODEL --input RESULTS...", SENTIMENT " --input pad.jsonl mask.jsonl --top 20",
     MODEL | INPUT | OUTPUT, LOAD_WRITE | SHAPWISE_FOR_EVALUATE, true, run_evaluate},
    {"train", "Learn an explainer that serves a table row in microseconds",
     "--model MODEL --input ROWS --output EXPLAINER",
     "--model forest.safetensors --input rows.csv --output explainer.safetensors",
     MODEL | INPUT | OUTPUT, STREAM | SHAPWISE_FOR_TRAIN, false, run_train},
    {"report", "Turn results into one HTML page, or another format",
     "--input RESULTS... --output PAGE.html", "--input results.jsonl --output report.html",
     INPUT | OUTPUT, SHAPWISE_FOR_WRITE | SHAPWISE_FOR_REPORT, true, run_report},
    {"info", "Show the version, kernels and threads, and what a model takes and gives",
     "[--model MODEL]", "--model model.json", MODEL | EXPLAINER | OUTPUT, LOAD_WRITE, false,
     run_info},
};

const command *command_at(size_t number)
{
    return number < sizeof commands / sizeof *commands ? &commands[number] : NULL;
}
