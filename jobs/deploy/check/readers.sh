#!/usr/bin/env bash
# Makes every sort of output table and loads each in DuckDB, pandas, Polars and Spark, which must all
# see the same columns and values. Then runs the manual's recipes for Python and DuckDB.
# It needs Go and micromamba, and installs the rest.
source "$(dirname "$0")/common.sh"

conda_tools readers pyspark openjdk=17 python-duckdb pandas polars pyarrow
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
build_knnpipe "$work/bin"
cd "$work"

# Values that readers like to mangle: padded and huge ids, accents, quotes, gaps.
awk 'BEGIN {
  srand(1)
  print "id,account,note,colour,x,y,price,grade,kind"
  for (r = 0; r < 300; r++) {
    x = rand(); y = rand()
    printf "%04d,9007199254740%03d1234,%s,%s,%.4f,%.4f,%.2f,%d,%s\n", r, r, r % 7 ? "\"née, \"\"" r "\"\"\"" : "",
      r % 3 ? "red" : "blue", x, y, 100 * x + y, 3 * y, (x + rand() / 4 > 0.6 ? "größer" : "small")
  }
}' >rows.csv
head -n 1 rows.csv >none.csv

export KNNPIPE_QUIET=true
columns=(--id id --keep account,note --features x,y)
{
  knnpipe evaluate rows.csv "${columns[@]}" --label kind -k 1..4 --baseline lda --probabilities -o out/folds
  knnpipe evaluate rows.csv "${columns[@]}" --label grade --cv loo -o out/leave-one-out
  knnpipe evaluate rows.csv "${columns[@]}" --label price --task regress --test-size 0.2 -o out/regression
  knnpipe fit rows.csv --id id --features x,y,colour --label kind --encode --report out/report -o model.knn
  for shard in 0 1 2; do knnpipe predict rows.csv --model model.knn --keep note --shard $shard/3 -o out/shards; done
  # Readers must not see a run that is still under way.
  knnpipe predict rows.csv --model model.knn --shard 0/2 -o out/shards
  knnpipe predict none.csv --model model.knn -o out/empty.parquet
  knnpipe audit rows.csv --id id --features x,y --label kind --test rows.csv -o out/audit
  for format in parquet arrow; do
    knnpipe predict rows.csv --model model.knn --keep account,note --probabilities -o out/predictions.$format
    knnpipe neighbors rows.csv --id id --features x,y --label kind -k 5 --show note,price -o out/neighbors.$format
    knnpipe normalize rows.csv "${columns[@]}" --method standard -o out/normalized.$format
    knnpipe split rows.csv "${columns[@]}" --label kind --cv 3 -o out/split.$format
    knnpipe convert "$root/jobs/examples/data/digits.h5#test" -o out/digits.$format
  done
} >/dev/null

JAVA_HOME=$(dirname "$(command -v python)")/../lib/jvm SPARK_LOCAL_IP=127.0.0.1 python "$check/readers.py" out

cp -r "$root/jobs/examples/data" .
knnpipe fit data/iris.csv --label species -o iris.knn
knnpipe predict data/iris.csv --model iris.knn -o iris.parquet
python - <<END
$(examples python docs/operations.md)

expected = pd.read_parquet("iris.parquet")
pd.testing.assert_frame_equal(predictions, expected)
long = expected[pd.read_csv("data/iris.csv").petal_length > 4]
assert dict(counts.fetchall()) == long.predicted.value_counts().to_dict() != {}
END
ok "the recipes for Python and DuckDB give the predictions of a run on the file"
