// The C half of the JNI test: a function for each family of the table.
#include <jni.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#define JNI(function, ...) (*env)->function(env __VA_OPT__(,) __VA_ARGS__)
#define NATIVE(result, name, ...) \
    JNIEXPORT result JNICALL Java_Natives_##name(JNIEnv *env, jclass self __VA_OPT__(,) __VA_ARGS__)
#define OBJECT "Ljava/lang/Object;"

// The name in JNI's functions, the C type, the member of jvalue, the descriptor, and a value that fills the type.
#define EACH_PRIMITIVE(X) \
    X(Boolean, jboolean, z, "Z", 1) X(Byte, jbyte, b, "B", -100) X(Char, jchar, c, "C", 65000) \
    X(Short, jshort, s, "S", -30000) X(Int, jint, i, "I", -2000000000) X(Long, jlong, j, "J", -(1LL << 40)) \
    X(Float, jfloat, f, "F", 1.5f) X(Double, jdouble, d, "D", -2.25)

static JavaVM *vm;
static jclass natives, base;

static void show(JNIEnv *env, jobject object) {
    JNI(CallStaticVoidMethod, natives, JNI(GetStaticMethodID, natives, "say", "(" OBJECT ")V"), object);
}

__attribute__((format(printf, 2, 3))) static void say(JNIEnv *env, const char *format, ...) {
    char text[300];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    show(env, JNI(NewStringUTF, text));
}

static jthrowable take_exception(JNIEnv *env) {
    jthrowable exception = JNI(ExceptionOccurred);
    JNI(ExceptionClear);
    return exception;
}

#define THROWS(...) (JNI(__VA_ARGS__), show(env, take_exception(env)))

static void run(JNIEnv *env, const char *name) {
    JNI(CallStaticVoidMethod, natives, JNI(GetStaticMethodID, natives, name, "()V"));
}

static jint twice(JNIEnv *env, jclass self, jint x) { return 2 * x; }

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *loaded_by, void *reserved) {
    JNIEnv *env;
    vm = loaded_by;
    (*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_1_8);
    natives = JNI(NewGlobalRef, JNI(FindClass, "Natives"));
    base = JNI(NewGlobalRef, JNI(FindClass, "Natives$Base"));
    JavaVM *asked, *created;
    jsize count;
    JNI(GetJavaVM, &asked);
    JNI_GetCreatedJavaVMs(&created, 1, &count);
    say(env, "version %x, %d VM, the same %d", JNI(GetVersion), count, asked == vm && created == vm);
    JNINativeMethod good = {"registered", "(I)I", twice}, absent = {"registered", "(J)I", twice};
    say(env, "registered %d", JNI(RegisterNatives, natives, &good, 1));
    THROWS(RegisterNatives, natives, &absent, 1);
    return JNI_VERSION_1_8;
}

NATIVE(void, unregister) { JNI(UnregisterNatives, self); }
NATIVE(jbyte, over_1loaded__B, jbyte x) { return -x; }
NATIVE(jfloat, over_1loaded___3FLjava_lang_String_2, jfloatArray x, jstring y) {
    return JNI(GetArrayLength, x) / (jfloat) JNI(GetStringLength, y);
}

NATIVE(jobject, relay, jbyte a, jfloat b, jshort c, jdouble d, jchar e, jfloat f, jint g, jdouble h, jlong i, jfloat j,
       jboolean k, jdouble l, jobject m, jfloat n, jbyte o, jdouble p, jlong q, jfloat r, jobject s, jdouble t) {
    jmethodID many = JNI(GetStaticMethodID, self, "many", "(BFSDCFIDJFZD" OBJECT "FBDJF" OBJECT "D)Ljava/lang/String;");
    run(env, "collect");
    return JNI(CallStaticObjectMethod, self, many, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t);
}

NATIVE(void, classes, jbyteArray file, jobject loader, jobject method, jobject field) {
    jbyte *bytes = JNI(GetByteArrayElements, file, NULL);
    jclass defined = JNI(DefineClass, "Natives$Defined", loader, bytes, JNI(GetArrayLength, file));
    show(env, defined);
    THROWS(DefineClass, "Cut", loader, bytes, 20);
    JNI(ReleaseByteArrayElements, file, bytes, JNI_ABORT);

    jclass string = JNI(FindClass, "java/lang/String"), text = JNI(FindClass, "java/lang/CharSequence");
    jstring word = JNI(NewStringUTF, "word");
    show(env, JNI(FindClass, "[[I"));
    show(env, JNI(GetSuperclass, string));
    show(env, JNI(GetSuperclass, text));
    show(env, JNI(GetObjectClass, word));
    show(env, JNI(GetModule, string));
    say(env, "same %d, assignable %d %d, instance %d %d %d", JNI(IsSameObject, defined, JNI(FindClass, "Natives$Defined")),
        JNI(IsAssignableFrom, string, text), JNI(IsAssignableFrom, text, string),
        JNI(IsInstanceOf, word, text), JNI(IsInstanceOf, word, base), JNI(IsInstanceOf, NULL, base));

    jmethodID length = JNI(FromReflectedMethod, method);
    jfieldID largest = JNI(FromReflectedField, field);
    jclass integer = JNI(FindClass, "java/lang/Integer");
    say(env, "reflected %d %d, through an interface %d", JNI(CallIntMethod, word, length),
        JNI(GetStaticIntField, integer, largest), JNI(CallIntMethod, word, JNI(GetMethodID, text, "length", "()I")));
    show(env, JNI(ToReflectedMethod, string, length, JNI_FALSE));
    show(env, JNI(ToReflectedMethod, base, JNI(GetMethodID, base, "<init>", "()V"), JNI_FALSE));
    show(env, JNI(ToReflectedField, integer, largest, JNI_TRUE));
    THROWS(FindClass, "no/Such");
    THROWS(GetMethodID, base, "v", "()V");
    THROWS(GetStaticMethodID, base, "v", "(I)V");
    THROWS(GetStaticFieldID, base, "i", "I");
    THROWS(AllocObject, text);
}

// The nine ways to call a method: virtual, nonvirtual and static, each with `...`, a va_list and an array.
// `out` takes each result, and `list` holds `value` again.
#define NINE_CALLS(Type, name, descriptor, member, value, out) \
    jmethodID method = JNI(GetMethodID, base, name, descriptor); \
    jmethodID fixed = JNI(GetStaticMethodID, base, "s" name, descriptor); \
    jvalue array = {.member = value}; \
    va_list list; \
    out JNI(Call##Type##Method, object, method, value); \
    va_start(list, object); out JNI(Call##Type##MethodV, object, method, list); va_end(list); \
    out JNI(Call##Type##MethodA, object, method, &array); \
    out JNI(CallNonvirtual##Type##Method, object, base, method, value); \
    va_start(list, object); out JNI(CallNonvirtual##Type##MethodV, object, base, method, list); va_end(list); \
    out JNI(CallNonvirtual##Type##MethodA, object, base, method, &array); \
    out JNI(CallStatic##Type##Method, base, fixed, value); \
    va_start(list, object); out JNI(CallStatic##Type##MethodV, base, fixed, list); va_end(list); \
    out JNI(CallStatic##Type##MethodA, base, fixed, &array);

#define DEFINE_CALLS(Type, type, member, letter, value) \
    static void call_##member(JNIEnv *env, jobject object, ...) { \
        double r[9], *next = r; \
        NINE_CALLS(Type, "m", "(" letter ")" letter, member, value, *next++ =) \
        say(env, #Type " %.14g %.14g %.14g, %.14g %.14g %.14g, %.14g %.14g %.14g", \
            r[0], r[1], r[2], r[3], r[4], r[5], r[6], r[7], r[8]); \
    }
EACH_PRIMITIVE(DEFINE_CALLS)

static void call_l(JNIEnv *env, jobject object, ...) {
    jobject results[9], *next = results;
    NINE_CALLS(Object, "m", "(" OBJECT ")" OBJECT, l, natives, *next++ =)
    for (int i = 0; i < 9; i++) show(env, results[i]);
}

static void call_v(JNIEnv *env, jobject object, ...) { NINE_CALLS(Void, "v", "(I)V", i, 7, ) }

static jobject construct(JNIEnv *env, jmethodID constructor, ...) {
    va_list list;
    va_start(list, constructor);
    jobject object = JNI(NewObjectV, base, constructor, list);
    va_end(list);
    return object;
}

NATIVE(void, calls, jobject object) {
#define CALL(Type, type, member, letter, value) call_##member(env, object, value);
    EACH_PRIMITIVE(CALL)
    call_l(env, object, natives);
    call_v(env, object, 7);
    jmethodID constructor = JNI(GetMethodID, base, "<init>", "(IF)V");
    show(env, JNI(NewObject, base, constructor, 1, 1.5f));
    show(env, construct(env, constructor, 2, 2.5f));
    show(env, JNI(NewObjectA, base, constructor, ((jvalue[]) {{.i = 3}, {.f = 3.5f}})));
    show(env, JNI(AllocObject, base));
}

NATIVE(void, fields, jobject object) {
    jclass derived = JNI(GetObjectClass, object);
#define FIELD(Type, type, member, letter, value) { \
        jfieldID own = JNI(GetFieldID, derived, #member, letter); \
        jfieldID shared = JNI(GetStaticFieldID, derived, "s" #member, letter); \
        JNI(Set##Type##Field, object, own, value); \
        JNI(SetStatic##Type##Field, derived, shared, JNI(Get##Type##Field, object, own)); \
        JNI(Set##Type##Field, object, own, JNI(GetStatic##Type##Field, derived, shared)); \
    }
    EACH_PRIMITIVE(FIELD)
    FIELD(Object, jobject, l, OBJECT, JNI(NewStringUTF, "stored"))
    run(env, "collect");
    show(env, object);
}

NATIVE(void, strings, jstring text) {
    jsize length = JNI(GetStringLength, text);
    const char *bytes = JNI(GetStringUTFChars, text, NULL);
    say(env, "%d units, %d bytes, %zu to the terminator", length, JNI(GetStringUTFLength, text), strlen(bytes));
    show(env, JNI(NewStringUTF, bytes));
    JNI(ReleaseStringUTFChars, text, bytes);
    const jchar *units = JNI(GetStringChars, text, NULL);
    show(env, JNI(NewString, units, length));
    JNI(ReleaseStringChars, text, units);
    units = JNI(GetStringCritical, text, NULL);
    jchar last = units[length - 1], some[2];
    JNI(ReleaseStringCritical, text, units);
    char encoded[16];
    JNI(GetStringRegion, text, 2, 2, some);
    JNI(GetStringUTFRegion, text, 1, 3, encoded);
    say(env, "%x %x %x %s", last, some[0], some[1], encoded);
    THROWS(GetStringRegion, text, 5, 2, some);
    THROWS(GetStringUTFRegion, text, -1, 1, encoded);
}

NATIVE(void, arrays) {
    jobjectArray all = JNI(NewObjectArray, 9, JNI(FindClass, "java/lang/Object"), self);
    int count = 0;
    // Elements 1, 2 and 3 get the value by a region, a commit and a release; an abort keeps it from element 4.
#define ARRAY(Type, type, member, letter, value) { \
        type##Array array = JNI(New##Type##Array, 5); \
        type one = value, read; \
        JNI(Set##Type##ArrayRegion, array, 1, 1, &one); \
        type *elements = JNI(Get##Type##ArrayElements, array, NULL); \
        elements[2] = elements[1]; \
        JNI(Release##Type##ArrayElements, array, elements, JNI_COMMIT); \
        JNI(Get##Type##ArrayRegion, array, 2, 1, &read); \
        run(env, "collect"); \
        elements[3] = read; \
        JNI(Release##Type##ArrayElements, array, elements, 0); \
        elements = JNI(Get##Type##ArrayElements, array, NULL); \
        elements[4] = one; \
        JNI(Release##Type##ArrayElements, array, elements, JNI_ABORT); \
        JNI(SetObjectArrayElement, all, count++, array); \
    }
    EACH_PRIMITIVE(ARRAY)
    show(env, all);
    jint room[8];
    THROWS(GetIntArrayRegion, JNI(GetObjectArrayElement, all, 4), 3, 3, room);
    THROWS(GetObjectArrayElement, all, 9);
    THROWS(SetObjectArrayElement, JNI(NewObjectArray, 1, base, NULL), 0, self);
    THROWS(NewIntArray, -1);
    THROWS(NewLongArray, 1 << 28);
}

NATIVE(void, critical, jintArray array) {
    jsize length = JNI(GetArrayLength, array);
    jint *elements = JNI(GetPrimitiveArrayCritical, array, NULL);
    usleep(1000);
    for (int i = 0; i < length; i++) elements[i]++;
    JNI(ReleasePrimitiveArrayCritical, array, elements, 0);
}

NATIVE(void, references) {
    jobject local = JNI(NewStringUTF, "kept"), global = JNI(NewGlobalRef, local);
    jweak weak = JNI(NewWeakGlobalRef, local);
    say(env, "types %d %d %d", JNI(GetObjectRefType, local), JNI(GetObjectRefType, global), JNI(GetObjectRefType, weak));
    JNI(DeleteLocalRef, local);
    JNI(PushLocalFrame, 4);
    run(env, "collect");
    show(env, JNI(NewLocalRef, weak));
    show(env, global);
    JNI(DeleteGlobalRef, global);
    JNI(PopLocalFrame, NULL);
    run(env, "collect");
    say(env, "cleared %d %d", JNI(IsSameObject, weak, NULL), JNI(NewLocalRef, weak) == NULL);
    JNI(DeleteWeakGlobalRef, weak);

    // Together these would overflow the heap.
    jobject survivor = NULL;
    for (int i = 0; i < 100; i++) {
        JNI(PushLocalFrame, 2);
        JNI(NewByteArray, 1 << 20);
        survivor = JNI(PopLocalFrame, JNI(NewStringUTF, "survivor"));
    }
    // As in walking a list, the reference that is deleted is never the newest. More are made than a thread may hold.
    for (int i = 0; i < 5000000; i++) {
        jobject next = JNI(NewLocalRef, survivor);
        JNI(DeleteLocalRef, survivor);
        survivor = next;
    }
    show(env, survivor);
    say(env, "capacity %d %d", JNI(EnsureLocalCapacity, 1000), JNI(EnsureLocalCapacity, -1));
}

NATIVE(void, exceptions) {
    jclass state = JNI(FindClass, "java/lang/IllegalStateException");
    jmethodID busy = JNI(GetStaticMethodID, self, "busy", "()I");
    JNI(ThrowNew, state, "described");
    JNI(ExceptionDescribe);
    say(env, "pending after describing %d", JNI(ExceptionCheck));

    run(env, "fail");
    jboolean was_pending = JNI(ExceptionCheck);
    jint result = JNI(CallStaticIntMethod, self, busy);
    jboolean was_found = JNI(FindClass, "java/util/zip/Adler32") != NULL;
    jthrowable first = take_exception(env);
    say(env, "pending %d, and meanwhile %d %d", was_pending, result, was_found);
    show(env, first);

    JNI(Throw, first);
    THROWS(ThrowNew, state, NULL);
    JNI(Throw, first);
}

static jboolean holds_lock(JNIEnv *env) {
    return JNI(CallStaticBooleanMethod, natives, JNI(GetStaticMethodID, natives, "holdsLock", "()Z"));
}

NATIVE(void, monitors, jobject lock) {
    JNI(MonitorEnter, lock);
    JNI(MonitorEnter, lock);
    run(env, "collect");
    for (int i = 0; i < 2; i++) {
        jint status = JNI(MonitorExit, lock);
        say(env, "exit %d, held %d", status, holds_lock(env));
    }
    JNI(MonitorExit, lock);
    show(env, JNI(GetObjectClass, take_exception(env)));
}

NATIVE(jobject, buffers, jobject direct, jobject on_heap) {
    static char memory[] = "abc";
    jlong capacity = JNI(GetDirectBufferCapacity, direct);
    memset(JNI(GetDirectBufferAddress, direct), 42, capacity);
    say(env, "capacity %ld; on the heap %ld %d", capacity, JNI(GetDirectBufferCapacity, on_heap),
        JNI(GetDirectBufferAddress, on_heap) == NULL);
    return JNI(NewDirectByteBuffer, memory, 3);
}

struct visit { jobject lock; jboolean daemon; jint before, detached, after; };

static void *visit(void *argument) {
    struct visit *visit = argument;
    JNIEnv *env;
    JavaVMAttachArgs arguments = {JNI_VERSION_1_8, "visitor", NULL};
    visit->before = (*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_1_8);
    (visit->daemon ? (*vm)->AttachCurrentThreadAsDaemon : (*vm)->AttachCurrentThread)(vm, (void **) &env, &arguments);
    show(env, JNI(FindClass, "Natives$Base"));
    // Never left: detaching must do that.
    JNI(MonitorEnter, visit->lock);
    JNI(MonitorEnter, visit->lock);
    run(env, "visit");
    visit->detached = (*vm)->DetachCurrentThread(vm);
    visit->after = (*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_1_8);
    return NULL;
}

NATIVE(void, attach, jobject lock, jboolean daemon) {
    struct visit state = {JNI(NewGlobalRef, lock), daemon};
    pthread_t thread;
    pthread_create(&thread, NULL, visit, &state);
    pthread_join(thread, NULL);
    JNI(DeleteGlobalRef, state.lock);
    say(env, "before %d, detach %d, after %d; under Java frames %d", state.before, state.detached, state.after,
        (*vm)->DetachCurrentThread(vm));
}
