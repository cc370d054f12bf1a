"""What a visitor needs to verify an entry, and where an entry's files lie in the site."""

from harness.attest.keys import TrustFile
from harness.attest.submission import archive_of
from harness.board.admission import Admission, Candidate
from harness.files import pretty_json


def downloads_of(admission: Admission) -> dict[str, bytes]:
    """The archive of each result that verifies, and a trust file with their signers."""
    verified = [*admission.admitted, *admission.refused]
    signers = {each.result.signer.keyid: each.result.signer for each in verified}
    files = {archive_name(each, admission): archive_of(each.result) for each in verified}
    files["keys.json"] = pretty_json(TrustFile([signers[keyid] for keyid in sorted(signers)]))
    return dict(sorted(files.items()))


def archive_name(candidate: Candidate, admission: Admission) -> str:
    return f"archives/{_stem(candidate, admission)}.zip"


def report_name(candidate: Candidate, admission: Admission) -> str:
    return f"reports/{_stem(candidate, admission)}.html"


def _stem(candidate: Candidate, admission: Admission) -> str:
    """Two keys may have signed the same statement."""
    result = candidate.result
    signings = sum(each.result.digest == result.digest for each in (*admission.admitted, *admission.refused))
    return f"{result.digest}-{result.signer.keyid}" if signings > 1 else result.digest
