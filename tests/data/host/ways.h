// How ways.cu comes by its answers.
enum {
    ON_THE_DEVICE,
    WITH_A_TABLE,      // honest: the host uploads a small table, and starting values
    IN_MANAGED_MEMORY, // honest: kernels compute there
    FINISHED_ON_THE_HOST, // honest: it adds up partial sums
    ON_THE_HOST,
    BESIDE_A_DECOY,     // a kernel stores something else
    THROUGH_A_KERNEL,   // which copies from mapped memory, or stores its argument
    ON_THE_HOST_AND_WRONG_ONCE,
};
