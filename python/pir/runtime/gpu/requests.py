"""What compiled code asks of the GPU, and may assume of it. `native/abi.h` describes each."""

from pir.runtime import headers

VECTOR_BYTES = headers.constant("abi.h", "PIR_VECTOR_BYTES")
FAILURE_CHECK_BITS = headers.constant("abi.h", "PIR_FAILURE_CHECK_BITS")
Request = headers.enumeration("abi.h", "PirDeviceRequest", "PIR_DEVICE_")
