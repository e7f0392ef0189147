"""Which series of a DICOM study was read and why, and what is missing from it."""

from tumordet.core.messages import Wording


class SeriesName(Wording):
    NUMBERED = "series {number}"
    UNNUMBERED = "a series"
    DESCRIBED = '{series}[ "{description}"]'
    READABLE = "{title} ({sequence}, {images})"
    REFUSED = "{title} ({cause})"


class BadDicom(Wording):
    NOT_A_SCAN = "a DICOM {modality} object, not a scan"
    NOT_MRI = "{modality}, not MRI"
    ALL_REFUSED = "{causes:; }"
    NO_MATCH = 'the series option[ "{wanted}"] matches no series: {series:; }'
    SEVERAL_MATCH = 'the series option[ "{wanted}"] matches several series: {series:; }'
    COMPRESSION = "its compression is not read ({syntax}, {bits} bits); export it uncompressed"


class SeriesChoice(Wording):
    READ = "Read {title}: {verdict}."
    READ_AS_ASKED = "Read {title}, as the series option asks: {verdict}."
    CONTRAST_T1 = "it is contrast T1, going by {evidence}"
    T1 = "it is T1, going by {evidence}, but its headers do not say whether contrast was given"
    UNKNOWN = "its headers name no sequence, so it is taken as contrast T1"
    OTHER = "it is {sequence}, not contrast T1, going by {evidence}"
    RANKS_FIRST = (
        "{verdict}. Of {count} such series it ranks first (not dynamic, original, most slices, axial, latest). "
        "The series option can choose another: {rivals}"
    )
    NONE_BETTER = "{verdict}. No series suits the model better"


class DicomNote(Wording):
    JOINED = "Its images carry {count} series UIDs, and were joined by study, frame of reference and geometry."
    LEFT_OUT = "Left out: {count} of the images, at the same place as an earlier one."
    NO_SPACING = "The headers give no pixel spacing, so sizes are in pixels."
    NO_POSITIONS = "The headers do not place the slices, so they are in their numbered order."
    LOST_FILES = "Slices may be missing: files beside this series could not be read."
    MISSING_SLICES = "Slices are missing: most are {step:.1f} mm apart, but the widest gap is {widest:.1f} mm."
    SPARSE = "The slices are {step:.1f} mm apart and {thickness:.1f} mm thick, so there are gaps between them."
    INCOMPLETE = "The series is incomplete: its headers count {stated} images, and it has {found}."
    ONE_OF_MANY = "Only one image was read, of {count} like it that could not be joined into a volume."
