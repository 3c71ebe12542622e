"""Print the share of each cloud service's tenants that the model would flag if their labels were scored.

usage: python benchmarks/zones.py FILE...

The files are lists or logs of benign host names. Each tenant counts once, established or not.
"""

import sys

from dga import Detector
from dga.domains import zones
from dga.model import load_model
from dga.readers import Reader

# Zones and patterns, as in zones.toml.
SERVICES = {
    "Amazon S3": ["s3.*amazonaws.com", "s3-??-*.amazonaws.com", "s3-website*.amazonaws.com"],
    "Azure Storage": ["blob.core.windows.net", "file.core.windows.net"],
    "Azure Service Bus": ["servicebus.windows.net"],
    "Azure Cloud Services": ["cloudapp.net"],
    "Azure API Management": ["azure-api.net"],
    "Google Cloud Storage": ["storage.googleapis.com"],
    "Google Cloud Functions": ["cloudfunctions.net"],
    "Amazon Cognito": ["auth.*.amazoncognito.com"],
    "Fastly shared TLS": ["global.ssl.fastly.net", "freetls.fastly.net"],
    "Azure Traffic Manager": ["trafficmanager.net"],
    "Azure CDN": ["azureedge.net"],
    "Elastic Beanstalk": ["*elasticbeanstalk.com"],
    "AWS access portals": ["awsapps.com"],
    "CloudFront": ["cloudfront.net"],
    "Amazon API Gateway": ["execute-api.*.amazonaws.com"],
    "Ordinary hosting": ["azurewebsites.net", "github.io", "herokuapp.com", "netlify.app", "pages.dev"],
}


def main(paths: list[str]) -> None:
    suffixes = {service: set(zones.expand(entries)) for service, entries in SERVICES.items()}
    rules = zones.compile_rules(set(zones.public_suffixes()).union(*suffixes.values()))
    detector = Detector(load_model().replace({"suffix_rules": rules}), established=False)
    hosts = {name for path in paths for batch in Reader(path) for name in batch.names if name.count(".") > 1}
    is_flagged = {each.domain: each.verdict == "dga" for each in detector.score_many(hosts) if each.domain}
    print("| Service | Tenants | Flagged | Share |\n|---|--:|--:|--:|")
    for service, wanted in suffixes.items():
        flags = [flag for domain, flag in is_flagged.items() if domain.partition(".")[2] in wanted]
        share = f"{sum(flags) / len(flags):.1%}" if flags else ""
        print(f"| {service} | {len(flags):,} | {sum(flags)} | {share} |")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1:])
