# Succeeds if the model of this path, without its suffix, gives its recorded outputs as loop nests.
set -o pipefail
gaia_ml run "$1.onnx" --data-file "$1_input.csv" --stage loop | paste -d , - "$1_output.csv" | awk -F , '
    NF % 2 { exit 1 }
    {
        for (i = 1; i <= NF / 2; i++) {
            got = $i; want = $(i + NF / 2)
            if (got "" != want "" && (got want ~ /^$|[nN]/ || (got - want) ^ 2 > 1e-12 * (1 + want ^ 2))) {
                print "row " NR ", value " i ": " got ", not " want; exit 1
            }
        }
    }'
