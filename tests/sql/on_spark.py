"""Runs in a process of its own, since a process can start Spark's JVM only once."""

import os
import sys

import infometer as im


def answers(statements, columns, folder):
    """Each statement's rows; then for the table `columns`, its clusters' sizes and each row's label."""
    os.chdir(folder)
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.codegen.wholeStage": "false",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    }
    with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as spark:
        found = [[tuple(row) for row in spark.sql(each).collect()] for each in statements]
        frame = spark.createDataFrame(columns.to_arrow())
        result = im.cluster(frame, 2, restarts=2)
        return found, result.table["size"].to_list(), [row[0] for row in frame.selectExpr(result.label_sql).collect()]
