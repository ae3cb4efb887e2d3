"""Writing the tables, the figures and the HTML report."""

REPORT_INPUTS = get_report_inputs()


rule tables:
    input:
        **REPORT_INPUTS,
    output:
        f"{RESULTS}/report.html",
        f"{RESULTS}/scores.parquet",
        directory(f"{RESULTS}/tables"),
        directory(f"{RESULTS}/figures"),
    params:
        **build_report_params(),
    log:
        get_log_path("tables"),
    resources:
        **LIGHT_JOB_RESOURCES,
    localrule: True
    conda:
        CONDA_ENV
    shell:
        JOB


# `report` is a Snakemake keyword, so the rule gets that name from its `name` directive.
rule partial_report:
    """Write the same files as `tables` from the results that exist, without running any other job."""
    name:
        "report"
    params:
        **build_report_params(**select_existing_paths(REPORT_INPUTS)),
    log:
        get_log_path("report"),
    resources:
        **LIGHT_JOB_RESOURCES,
    localrule: True
    conda:
        CONDA_ENV
    shell:
        JOB
