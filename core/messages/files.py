"""Why a file, folder, zip or array cannot be read as a scan."""

from tumordet.core.messages import Wording

_FORMATS = "PNG, JPEG, TIFF, BMP, WebP, DICOM, NIfTI, NRRD, MetaImage, .mat, .npy or zip"


class Unreadable(Wording):
    """Causes that any format can have."""

    EMPTY = "the file is empty"
    DAMAGED = "cut off, damaged or not {what}"
    UNKNOWN_FORMAT = f"not in a format that is read ({_FORMATS})"
    NO_SCANS = f"holds no scans ({_FORMATS})"
    SEVERAL_SCANS = "holds more than one scan[ ({names})]; give one of them"
    IN_FILE = "[{name}|one of its files]: {cause}"
    NO_IMAGE = "holds no image"
    NO_MEMORY = "there is not enough memory to read it"
    TOO_LARGE = "too large: {shape} is over the limit of {limit:,} {unit}"
    TOO_MANY_PIXELS = "too large: it is over the limit of {limit:,} pixels a slice"
    TOO_SMALL = "too small: {shape} pixels, where a side needs at least {least}"
    BLANK = "blank: it shows nothing but one shade"
    COMPLEX = "holds complex values; save the magnitude"
    HOUNSFIELD = "CT, not MRI, going by its Hounsfield values"
    NEEDS_FRAME = "holds {count} volumes; choose one with the frame option, from 0 to {last}"
    NO_SUCH_FRAME = "has no frame {frame}; choose from 0 to {last}"


class BadPicture(Wording):
    UNKNOWN_FORMAT = "not a PNG, JPEG, TIFF, BMP or WebP picture"
    SEVERAL_PAGES = "has {count} pages where one picture is expected"
    ANIMATION = "is an animation; save its frames as pictures or as one TIFF"
    PAGES_IN_MEMORY = "has several pages, of which a Pillow image shows one; give its path, or a copy of one page"
    MIXED_PAGES = "its pages differ in size or depth; save each as a file of its own"
    HYPERSTACK = "is a hyperstack of several channels or times; save one of them as a stack"
    SLICES_IN_ONE_PAGE = "stores several slices in one page; save it with one page a slice"


class BadArray(Wording):
    """Arrays and other objects in memory."""

    UNKNOWN_TYPE = (
        "a {type} is not a scan; give a path, an array, a nibabel, SimpleITK or Pillow image, or pydicom datasets"
    )
    NOT_REAL = "holds {type} values, not real numbers"
    SHAPE = "has shape ({shape}); give rows x columns, rows x columns x RGB, or slices x rows x columns"
    RGB_OR_SLICES = "{shape} may be RGB or three slices; put colour last, or pass the slices one at a time"
    SLICES_LAST = (
        "{shape} seems to have its slices last; pass the image that it came from or its affine, "
        "or put the slices first and upright"
    )
    SPACING = "spacing needs one positive number of mm for each of the array's {count} axes, in their order"
    AFFINE = "affine must be an invertible 4 x 4 matrix from the array's indices to RAS millimetres"
    SPACING_AND_AFFINE = "give spacing or affine, not both"
    HAS_OWN_GEOMETRY = "spacing is for arrays and Pillow images, and affine for arrays; this has a header of its own"


class BadMatlab(Wording):
    NOT_FIGSHARE = "not a Figshare slice: it has no {field}"
    MASK_SIZE = "its mask is {mask} and its image {image}"
    LABEL = "its label is {label:g}, not 1, 2 or 3"
    NO_VARIABLE = "has no variable named {name}"  # a name that the program asked for
    SEVERAL_IMAGES = "holds several images[ ({names})]; save one alone"
    LARGE_STRUCT = "too large: its struct is over the limit of {megabytes} MB"


class BadHeader(Wording):
    """NRRD and MetaImage headers that keep their voxels in another file."""

    DATA_ELSEWHERE = "its voxels must be in the file itself, or in one file beside it; save it as .nrrd or .mha"
    DATA_MISSING = "its data file[ {name}] is not beside it; give both, or save it as .nrrd or .mha"


class BadZip(Wording):
    TOO_DEEP = "zips are nested more than {limit} deep"
    TOO_LARGE = "too large: it unpacks to over the limit of {gigabytes:g} GB"
    PASSWORD = "needs a password; unpack it first"
    COMPRESSION = "uses a compression that is not read; unpack it first"
    NO_SPACE = "no space left to unpack it[ in {folder}]"
    SAME_NAME = "holds two files [named {name}|of one name]"


class PassedOver(Wording):
    """Entries of `Scan.not_assessed`."""

    FILE = "[{name}|a file] (not a scan)"
    MORE = "{count} more that are not scans"
