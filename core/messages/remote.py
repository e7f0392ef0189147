"""Why cloud storage could not be used. No library's own text is repeated, since it may hold a key or a signature."""

from tumordet.core.messages import Wording


class Remote(Wording):
    NEEDS_EXTRA = "cloud storage needs packages that are not installed; install tumordet with its `cloud` extra"
    UNKNOWN_SCHEME = "this kind of URL is not supported; use s3://, gs:// or https://"
    NO_BUCKET_NAMED = "the URL names no bucket or host"
    SECRET_IN_URL = "a bucket's URL cannot hold a key or a signature; give credentials in the provider's usual way"
    READ_ONLY = "a web address can only be read; write to an s3:// or gs:// URL"
    NO_CREDENTIALS = "no credentials were found; set them in the provider's usual way, such as AWS_PROFILE"
    DENIED = "access was refused; check the credentials, and that they may {action} here"
    NO_BUCKET = "the bucket does not exist"
    NOT_FOUND = "nothing is stored here"
    UNREACHABLE = "the server could not be reached, or stopped answering; run the same command again once it is back"
    FAILED = "cannot {action} ({error})"
    CORRUPT = "the download does not match the server's checksum; it was damaged on the way, or changed meanwhile"
    WRONG_DIGEST = "its SHA-256 is {found}, not the one that the URL asks for"
    DIGEST_OF_FOLDER = "#sha256= checks one file, and this is a folder"
    NOT_AN_ARCHIVE = "neither a folder nor a zip of one"
