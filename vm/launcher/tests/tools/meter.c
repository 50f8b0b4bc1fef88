/* An agent that measures memory. It prints its figures when the VM dies. */
#include <jvmti.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define INTERVAL 65536
#define MUST(call) do { jvmtiError e = (call); if (e) { printf("error %d at line %d\n", e, __LINE__); exit(9); } } while (0)

static jrawMonitorID lock;
static long starts, finishes, tagged, freed, threads, ended, loaded, prepared, from_make, line_of_make;
static double estimate;

static void JNICALL on_start(jvmtiEnv *ti) { starts++; }
static void JNICALL on_finish(jvmtiEnv *ti) { finishes++; }
static void JNICALL on_free(jvmtiEnv *ti, jlong tag) { __sync_fetch_and_add(&freed, 1); }

static void count_worker(jvmtiEnv *ti, jthread thread, long *count) {
    jvmtiThreadInfo info;
    MUST((*ti)->GetThreadInfo(ti, thread, &info));
    if (strcmp(info.name, "maker") == 0) __sync_fetch_and_add(count, 1);
    MUST((*ti)->Deallocate(ti, (unsigned char *) info.name));
}

static void count_class(jvmtiEnv *ti, jclass class, long *count) {
    char *signature;
    MUST((*ti)->GetClassSignature(ti, class, &signature, NULL));
    if (strcmp(signature, "LMaker$Link;") == 0) ++*count;
    MUST((*ti)->Deallocate(ti, (unsigned char *) signature));
}

static void JNICALL on_thread(jvmtiEnv *ti, JNIEnv *env, jthread thread) { count_worker(ti, thread, &threads); }
static void JNICALL on_end(jvmtiEnv *ti, JNIEnv *env, jthread thread) { count_worker(ti, thread, &ended); }
static void JNICALL on_load(jvmtiEnv *ti, JNIEnv *env, jthread thread, jclass class) { count_class(ti, class, &loaded); }
static void JNICALL on_prepare(jvmtiEnv *ti, JNIEnv *env, jthread thread, jclass class) { count_class(ti, class, &prepared); }

static void JNICALL on_sample(jvmtiEnv *ti, JNIEnv *env, jthread thread, jobject object, jclass class, jlong size) {
    jvmtiFrameInfo top;
    jint count;
    char *name = NULL;
    MUST((*ti)->GetStackTrace(ti, NULL, 0, 1, &top, &count));
    if (count == 1) MUST((*ti)->GetMethodName(ti, top.method, &name, NULL, NULL));
    MUST((*ti)->RawMonitorEnter(ti, lock));
    estimate += size / -expm1(-(double) size / INTERVAL);
    MUST((*ti)->SetTag(ti, object, ++tagged));
    if (name != NULL && strcmp(name, "make") == 0 && from_make++ == 0) {
        jvmtiLineNumberEntry *lines;
        MUST((*ti)->GetLineNumberTable(ti, top.method, &count, &lines));
        line_of_make = lines[0].line_number;
    }
    MUST((*ti)->RawMonitorExit(ti, lock));
    MUST((*ti)->Deallocate(ti, (unsigned char *) name));
}

static jint JNICALL count_object(jlong class_tag, jlong size, jlong *tag, jint length, void *count) {
    ++*(long *) count;
    return 0;
}

static long count_objects(jvmtiEnv *ti, jint left_out, jclass class) {
    long count = 0;
    jvmtiHeapCallbacks callbacks = {.heap_iteration_callback = count_object};
    MUST((*ti)->IterateThroughHeap(ti, left_out, class, &callbacks, &count));
    return count;
}

static void JNICALL on_death(jvmtiEnv *ti, JNIEnv *env) {
    /* Samples must not pile up in a thread that runs no Java. */
    double of_program = estimate;
    for (int turn = 0; turn < 50; turn++) {
        jobject array = (*env)->NewByteArray(env, 1 << 20);
        if (array == NULL) exit(8);
        (*env)->DeleteLocalRef(env, array);
    }
    (*env)->GetVersion(env);
    MUST((*ti)->SetEventNotificationMode(ti, JVMTI_DISABLE, JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, NULL));
    MUST((*ti)->ForceGarbageCollection(ti));
    long alive = count_objects(ti, JVMTI_HEAP_FILTER_UNTAGGED, NULL);
    long links = count_objects(ti, 0, (*env)->FindClass(env, "Maker$Link"));
    printf("starts=%ld finishes=%ld estimate=%.0f tagged=%ld freed=%ld alive=%ld links=%ld from_make=%ld\n",
           starts, finishes, of_program, tagged, freed, alive, links, from_make);
    printf("threads %ld %ld, class %ld %ld, line %ld\n", threads, ended, loaded, prepared, line_of_make);
    jvmtiCapabilities suspend = {.can_suspend = 1};
    printf("refused %d %d %d\n", (*ti)->AddCapabilities(ti, &suspend), (*ti)->SuspendThread(ti, NULL),
           (*ti)->SetEventNotificationMode(ti, JVMTI_ENABLE, JVMTI_EVENT_BREAKPOINT, NULL));
}

JNIEXPORT void JNICALL Agent_OnUnload(JavaVM *vm) { puts("unloaded"); }

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    jvmtiEnv *ti;
    if (options != NULL && strcmp(options, "fail") == 0) return 1;
    if ((*vm)->GetEnv(vm, (void **) &ti, JVMTI_VERSION_11) != JNI_OK) return 2;
    jvmtiCapabilities wanted = {
        .can_tag_objects = 1, .can_get_line_numbers = 1, .can_generate_garbage_collection_events = 1,
        .can_generate_object_free_events = 1, .can_generate_sampled_object_alloc_events = 1,
    };
    jvmtiEventCallbacks callbacks = {
        .VMDeath = on_death, .ThreadStart = on_thread, .ThreadEnd = on_end, .ClassLoad = on_load,
        .ClassPrepare = on_prepare, .GarbageCollectionStart = on_start, .GarbageCollectionFinish = on_finish,
        .ObjectFree = on_free, .SampledObjectAlloc = on_sample,
    };
    jvmtiEvent events[] = {
        JVMTI_EVENT_VM_DEATH, JVMTI_EVENT_THREAD_START, JVMTI_EVENT_THREAD_END, JVMTI_EVENT_CLASS_LOAD,
        JVMTI_EVENT_CLASS_PREPARE, JVMTI_EVENT_GARBAGE_COLLECTION_START, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH,
        JVMTI_EVENT_OBJECT_FREE, JVMTI_EVENT_SAMPLED_OBJECT_ALLOC,
    };
    MUST((*ti)->AddCapabilities(ti, &wanted));
    MUST((*ti)->CreateRawMonitor(ti, "figures", &lock));
    MUST((*ti)->SetHeapSamplingInterval(ti, INTERVAL));
    MUST((*ti)->SetEventCallbacks(ti, &callbacks, sizeof callbacks));
    for (size_t index = 0; index < sizeof events / sizeof *events; index++) {
        MUST((*ti)->SetEventNotificationMode(ti, JVMTI_ENABLE, events[index], NULL));
    }
    return JNI_OK;
}
